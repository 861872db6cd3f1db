import type { EndCause } from '../../api/pool-schemas.ts';
import { Problem } from '../../core/problem.ts';
import type { PoolContext } from './pool-context.ts';
import { type DueTransition, dueTransitions, type Scope } from './rules/due-transitions.ts';
import { parseEngineId } from './rules/ids.ts';
import { type Found, foundIn, later, nextFailure, type Slot } from './rules/slot.ts';
import { noSuchEngine } from './rules/tenants.ts';
import type { Guard } from './slot-store.ts';
import { askWorker } from './workers.ts';

/** Enough for a caller that loses a race at every slot of the largest pool, twice. */
const maxRounds = 80;

/** Repeats a read and a conditional write. A round gives `undefined` if its write lost a race. */
export async function untilDecided<Result>(round: () => Promise<Result | undefined>) {
  for (let count = 0; count < maxRounds; count++) {
    const result = await round();
    if (result !== undefined) return result;
  }
  throw new Problem('unavailable', 'The slot keeps changing. Send the same request again.');
}

/** Reads an engine's slot and brings it up to date. `undefined` means that the engine is gone. */
export async function findEngine(context: PoolContext, engineId: string, scope?: Scope) {
  const slotId = parseEngineId(engineId)?.slot;
  if (!slotId) throw noSuchEngine();
  return foundIn(await catchUp(context, await context.store.get(slotId), scope), engineId);
}

/** Makes the transitions that are due in a slot, and returns it. If none is, that costs nothing. */
export async function catchUp(context: PoolContext, seen?: Slot, scope: Scope = 'urgent') {
  const { store, clock, poolSettings } = context;
  let slot = seen;
  await untilDecided(async () => {
    const [due] = slot ? dueTransitions(slot, clock.now(), poolSettings, scope) : [];
    if (!due) return true;
    slot = (await make(context, due)) ?? (await store.get(due.slot.id));
    return undefined;
  });
  return slot;
}

function make(context: PoolContext, due: DueTransition) {
  switch (due.cause) {
    case 'launch-timeout':
      return timeOutLaunch(context, due);
    case 'heartbeat-timeout':
      return endEngine(context, due, due.cause, 'silent');
    case 'drain-timeout':
      return endEngine(context, due, due.cause);
    case 'unused':
      return endEngine(context, due, due.cause, 'unused');
    case 'too-old':
      return drainEngine(context, due, due.cause);
    case 'lapsed-sessions':
      return context.store.clearLapsedSessions(due.engine, context.clock.now());
  }
}

/** What went wrong with an engine, as it may be shown. */
interface Fault {
  error: string;
  output?: string;
  failedAt?: number;
}

/**
 * Removes an engine, which is told to stop from then on, or is stopped by its launcher. A lock that
 * is given back at the `engine-limit` never was an engine, so it is not remembered.
 */
export async function endEngine(
  context: PoolContext,
  found: Found,
  cause: EndCause | 'engine-limit',
  guard: Guard = 'sameState',
  fault?: Fault,
) {
  const { store, watch, clock, log, metrics } = context;
  const { slot, engine } = found;
  const { id, user, launchedAt } = engine;
  const goneAt = fault?.failedAt ?? clock.now();
  const failure = fault && nextFailure(found, fault.error, goneAt);
  const details = { error: fault?.error || undefined, output: fault?.output || undefined };
  const gone =
    cause === 'engine-limit' ? undefined : { id, user, launchedAt, goneAt, cause, ...details };
  const after = await store.remove(found, guard, failure, gone);
  if (!after) return undefined;
  if (failure && engine.state === 'launching') metrics.record('LaunchFailures', 1);
  log.info('engine ended', { engineId: engine.id, user: engine.user, cause });
  watch.changed(slot.id);
  if (engine.handle) await askWorker(context, found);
  return after;
}

/** Ends an engine that has failed by itself. If it was launching, its slot backs off. */
export function failEngine(context: PoolContext, found: Found, fault: Fault) {
  const cause = found.engine.state === 'launching' ? 'launch-failed' : 'crashed';
  return endEngine(context, found, cause, 'sameState', fault);
}

/** The backoff counts from the deadline, so after a first timeout the next launch starts at once. */
export function timeOutLaunch(context: PoolContext, found: Found) {
  const { expiresAt, launchedAt, isManaged, waitingFor = '' } = found.engine;
  const seconds = Math.round((expiresAt - launchedAt) / 1000);
  const missed = isManaged ? 'was not ready' : 'did not register';
  const error =
    `The launch timed out: the engine ${missed} within ${seconds} s. ${waitingFor}`.trim();
  return endEngine(context, found, 'launch-failed', 'silent', { error, failedAt: expiresAt });
}

export async function drainEngine(context: PoolContext, { engine }: Found, cause: string) {
  const { store, clock, log, poolSettings } = context;
  const after = await store.drain(engine, later(clock.now(), poolSettings.drainTimeoutSeconds));
  if (after) log.info('engine draining', { engineId: engine.id, cause });
  return after;
}
