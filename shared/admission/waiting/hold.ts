import { mainLimit } from '../../jobs/held-by.ts';
import type { Hold } from '../../jobs/job.ts';
import type { Gate } from '../gate/gate.ts';
import type { GatePolicy } from '../gate/gate-policy.ts';
import { limitHolding } from './wait-reason.ts';

/** What is known of a wait, once its lease has been seen to wait at this gate. */
export function holdAt(
  gate: Gate | undefined,
  policy: GatePolicy,
  key: string,
  known?: Hold,
): Hold | undefined {
  const by = mainLimit(known?.by, limitHolding(gate, policy, key));
  return by && { by, revision: known?.revision ?? Math.max(policy.revision, gate?.revision ?? 0) };
}

/**
 * What is stored when a wait ends. The calls in between wrote nothing, so a pause may have come and
 * gone unrecorded. That leaves its mark in the gate's revision.
 */
export function endedHold(hold: Hold | undefined, gate: Gate): Hold | undefined {
  return hold && { ...hold, limitsChanged: gate.revision > (hold.revision ?? 0) };
}
