import { excerpt } from '../../core/excerpt.ts';
import { shownError, shownOutput } from '../../pools/engines/rules/engine-token.ts';
import { keepAlive, makeReady } from '../../pools/engines/signs-of-life.ts';
import { parentOf } from '../../pools/slots/rules/ids.ts';
import { extendedExpiry, type Found } from '../../pools/slots/rules/slot.ts';
import { failEngine } from '../../pools/slots/transitions.ts';
import type { Started } from '../launcher.ts';
import type { LauncherContext } from './context.ts';
import { startEngine } from './start-engine.ts';

/** Takes a managed engine one step on, by what its launcher sees of it. */
export async function tendEngine(context: LauncherContext, found: Found): Promise<void> {
  const { engine } = found;
  if (!engine.isClaimed) return;
  try {
    await (engine.handle ? look(context, found, engine.handle) : startEngine(context, found));
  } catch (error) {
    await noteWait(context, found, `Its launcher failed: ${(error as Error).message}`);
    throw error;
  }
}

async function look(context: LauncherContext, found: Found, handle: string): Promise<void> {
  const seen = await context.launcher.inspect(handle);
  const isLaunching = found.engine.state === 'launching';
  if (seen.state === 'ended') return fail(context, found, handle, seen.reason);
  if (seen.state === 'unknown') {
    if (isLaunching) return noteWait(context, found, 'Its launcher does not know of it yet.');
    return fail(context, found, handle, 'Its launcher no longer knows of it.');
  }
  if (isLaunching && seen.state === 'ready') {
    await makeReady(context, found, seen, { isWarm: context.warmSlots.has(found.slot.id) });
    return;
  }
  if (seen.state === 'starting') await noteWait(context, found, seen.waitingFor);
  await confirmRunning(context, found);
}

/** Stands in for a heartbeat. It writes only once a third of the engine's time has passed. */
export async function confirmRunning(context: LauncherContext, found: Found): Promise<void> {
  const { store, clock, poolSettings, warmSlots } = context;
  const { slot, engine } = found;
  const now = clock.now();
  const mostMs = extendedExpiry(engine, now, poolSettings) - now;
  if (engine.expiresAt - now < (mostMs * 2) / 3) await keepAlive(context, found);
  const isWarm = warmSlots.has(slot.id);
  if (engine.state === 'ready' && engine.isWarm !== isWarm) await store.note(engine, { isWarm });
}

/** Stops an engine that has left its slot. If it failed, the slot is given the end of its output. */
export async function stopGone(context: LauncherContext, { engineId, handle }: Started) {
  const { store, launcher } = context;
  const gone = (await store.get(parentOf(engineId)))?.gone.find(({ id }) => id === engineId);
  // It is read first, so that it does not end in what the engine says about being stopped.
  const output = gone?.error && !gone.output ? await outputOf(context, handle) : '';
  await launcher.stop(handle);
  if (gone && output) await store.noteOutput(gone, output);
}

async function fail(context: LauncherContext, found: Found, handle: string, reason: string) {
  const output = await outputOf(context, handle);
  const lastLine = excerpt(output.split('\n').at(-1), 300);
  const error = shownError(lastLine ? `${reason} Its output ends: ${lastLine}` : reason);
  await failEngine(context, found, { error, output });
}

function outputOf({ launcher }: LauncherContext, handle: string): Promise<string> {
  return launcher
    .output(handle)
    .catch((error: Error) => `(Sluice could not read the output: ${error.message})`)
    .then(shownOutput);
}

async function noteWait({ store }: LauncherContext, { engine }: Found, why: string) {
  const waitingFor = excerpt(shownError(why), 300);
  if (engine.state === 'launching' && waitingFor !== engine.waitingFor) {
    await store.note(engine, { waitingFor });
  }
}
