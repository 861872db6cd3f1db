import { type Caller, mayActFor } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import { grantTime, type LeaseEnding } from '../../jobs/job.ts';
import type { LeaseRef } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { holds } from '../gate/gate.ts';
import type { Recorded } from '../records/lease-records.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { withdraw } from '../upkeep/withdraw.ts';

/**
 * Ends a lease's record unless it has got its slot, and returns that record.
 *
 * A query starts once its record has its grant, or once a release has told it that its entry holds a
 * slot. So the lease first leaves its line, which it can only while it waits, and then its record ends,
 * which it can only without a grant. If this fails in between, its next renewal takes its place again.
 */
export async function revokeWaiter(
  stores: AdmissionStores,
  keeper: GateKeeper,
  { caller, ref, ending }: { caller: Caller; ref: LeaseRef; ending: LeaseEnding },
): Promise<Recorded | undefined> {
  const found = await stores.records.get(ref);
  if (!found || !mayActFor(caller, found.user)) return undefined;
  const waits = !found.lease.ending && grantTime(found.lease) === undefined;
  if (waits && (await leavesLine(stores, keeper, found))) {
    await stores.records.endUngranted(found, ending);
  }
  const recorded = await stores.records.get(ref);
  if (!recorded || recorded.lease.ending) return recorded;
  throw new Problem('lease-granted', 'This query has got its slot since, and was left to run.');
}

/** A gateway's local line is out of reach, so there the record alone decides. */
async function leavesLine(stores: AdmissionStores, keeper: GateKeeper, recorded: Recorded) {
  if (recorded.lease.gateway) return true;
  const gate = await withdraw(stores, keeper, recorded);
  const entry = gate?.byKey.get(recorded.key);
  return !(gate && entry && holds(gate, entry));
}
