import type { Acquired } from '../../../api/pool-schemas.ts';
import { attributesOf, engineName } from '../../engines/rules/engine-view.ts';
import type { Found, Slot } from '../../slots/rules/slot.ts';
import type { Placement } from './placement.ts';

/** One call to acquire, with its defaults filled in. */
export interface Call {
  user: string;
  sessionId: string;
  /** The session's key on an engine. */
  key: string;
  launchedEngineId?: string;
  placement: Placement;
  /** The number that RANDOM or POLLING gave the session. */
  draw: number;
  holdUntil: number;
}

type WaitAnswer = Extract<Acquired, { action: 'wait' }>;

export function connectAnswer(call: Call, { slot, engine }: Found, now: number): Acquired {
  return {
    action: 'connect',
    ...choiceOf(call, slot),
    engineId: engine.id,
    endpoint: engine.endpoint ?? '',
    attributes: attributesOf(engine),
    expiresInMs: (engine.sessions[call.key] ?? now) - now,
  };
}

/** The only place where a token leaves the server. */
export function launchAnswer(call: Call, { slot, engine }: Found, now: number): Acquired {
  return {
    action: 'launch',
    ...choiceOf(call, slot),
    engineId: engine.id,
    engineToken: engine.token ?? '',
    engineName: engineName(slot, engine),
    shareLevel: slot.shareLevel,
    engineType: slot.engineType,
    tenant: slot.tenant,
    expiresInMs: Math.max(0, engine.expiresAt - now),
    lastError: slot.failure?.error,
  };
}

export function waitAnswer(
  call: Call,
  slot: Slot,
  reason: WaitAnswer['reason'],
  retryAfterMs: number,
): Acquired {
  return {
    action: 'wait',
    ...choiceOf(call, slot),
    reason,
    retryAfterMs: Math.ceil(retryAfterMs),
    lastError: slot.failure?.error,
  };
}

function choiceOf({ sessionId, placement }: Call, { subdomain }: Slot) {
  return { sessionId, subdomain, poolSize: placement.poolSize };
}
