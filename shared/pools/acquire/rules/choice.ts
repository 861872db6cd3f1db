import { sessionKey } from '../../slots/rules/ids.ts';
import {
  type Engine,
  holdsLock,
  isSilent,
  liveSessions,
  type Slot,
  type SlotName,
  servingEngine,
} from '../../slots/rules/slot.ts';
import type { Placement } from './placement.ts';

/** What a session should do next. Each is only a proposal, until its conditional write succeeds. */
export type Choice = Join | Launch | Wait;

export interface Join {
  step: 'join';
  slot: Slot;
  engine: Engine;
  /** The session may join only while the engine has fewer than this. */
  limit: number;
}

export interface Launch {
  step: 'launch';
  name: SlotName;
  slot?: Slot;
  /** A silent engine that must end first, to make room in the slot. */
  replaces?: Engine;
}

export interface Wait {
  step: 'wait';
  slot: Slot;
  reason: 'backoff' | 'full' | 'draining';
}

interface Situation {
  placement: Placement;
  /** The slots that are in the table, with any that lie beyond the pool's size. */
  slots: Slot[];
  user: string;
  sessionId: string;
  /** Where RANDOM or POLLING has put the session, before it is taken modulo the size. */
  draw: number;
  maxSessions: number;
  /** False once the user is known to be at the cap on engines. */
  mayLaunch: boolean;
  now: number;
}

/** One that serves and three that drain, which keeps a slot's item far below DynamoDB's limit. */
export const maxEnginesInSlot = 4;

/** `undefined` means that only a launch would do, and the user may not launch. */
export function choose(situation: Situation): Choice | undefined {
  const { placement, slots, draw } = situation;
  const earlier = earlierChoice(situation);
  if (earlier) return earlier;
  const options = placement.slots.flatMap((name) => {
    const slot = slots.find(({ id }) => id === name.id);
    return optionIn(name, slot, situation) ?? [];
  });
  const { pool } = placement;
  if (pool?.policy === 'ADAPTIVE') return adapt(options, pool.targetSessions, situation);
  const first = draw % options.length;
  const inTurn = [...options.slice(first), ...options.slice(0, first)];
  return inTurn.find((option) => !isFull(option)) ?? inTurn[0];
}

/** A session that is on an engine already, or that holds its lock, stays there. */
function earlierChoice({ slots, user, sessionId, maxSessions, now }: Situation): Join | undefined {
  const key = sessionKey(user, sessionId);
  for (const slot of slots) {
    const engine = servingEngine(slot);
    if (!engine || isSilent(engine, now)) continue;
    if (holdsLock(engine, user, sessionId) || liveSessions(engine, now).includes(key)) {
      return { step: 'join', slot, engine, limit: maxSessions };
    }
  }
  return undefined;
}

function optionIn(
  name: SlotName,
  slot: Slot | undefined,
  { maxSessions, mayLaunch, now }: Situation,
): Choice | undefined {
  const engine = servingEngine(slot);
  if (slot && engine && !isSilent(engine, now)) {
    return liveSessions(engine, now).length < maxSessions
      ? { step: 'join', slot, engine, limit: maxSessions }
      : { step: 'wait', slot, reason: 'full' };
  }
  if (!mayLaunch) return undefined;
  if (slot?.failure && now < slot.failure.retryAt) return { step: 'wait', slot, reason: 'backoff' };
  if (!slot || slot.engines.length < maxEnginesInSlot) {
    return { step: 'launch', name, slot, replaces: engine };
  }
  const replaces = engine ?? slot.engines.find((draining) => isSilent(draining, now));
  if (replaces) return { step: 'launch', name, slot, replaces };
  return { step: 'wait', slot, reason: 'draining' };
}

/**
 * Fills the fullest engine that is under the target, so that the others can idle out. It launches only
 * in the first vacant slot, so that racing callers start one engine and all obey that slot's backoff.
 */
function adapt(options: Choice[], target: number, { draw, now }: Situation): Choice | undefined {
  const joins = options.filter((option) => option.step === 'join');
  const loads = new Map(joins.map((join) => [join, liveSessions(join.engine, now).length]));
  const load = (join: Join) => loads.get(join) ?? 0;
  const readyFirst = (a: Join, b: Join) =>
    Number(b.engine.state === 'ready') - Number(a.engine.state === 'ready');

  const [fullest] = joins
    .filter((join) => load(join) < target)
    .sort((a, b) => readyFirst(a, b) || load(b) - load(a));
  if (fullest) return { ...fullest, limit: Math.min(target, fullest.limit) };

  const vacant = options.find((option) => option.step !== 'join' && !isFull(option));
  if (vacant?.step === 'launch') return vacant;

  const leastLoad = Math.min(...loads.values());
  const emptiest = joins.filter((join) => load(join) === leastLoad);
  return emptiest[draw % emptiest.length] ?? vacant ?? options[0];
}

function isFull(option: Choice): boolean {
  return option.step === 'wait' && option.reason !== 'backoff';
}
