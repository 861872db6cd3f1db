import type { Lease } from '../../api/lease-routes.ts';
import { settle } from '../../core/settle.ts';
import { grantTime } from '../../jobs/job.ts';
import { gateNameOf, type LeaseRef, noSuchLease } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { hasLapsed, holds, positionOf } from '../gate/gate.ts';
import { policyOfGate, queueOfKey } from '../gate/gate-policy.ts';
import { keptReport } from '../kept/local-lines.ts';
import { lapseCode, queueDeadline, runDeadline } from '../records/lease-terms.ts';
import { ticketRef } from '../tickets/ticket.ts';
import { waitReason } from '../waiting/wait-reason.ts';
import { endedProblem, grantedReport, queuedReport } from './lease-report.ts';

/** Reports a lease without a write. What has run out counts as ended, though nobody has ended it. */
export async function inspectLease(stores: AdmissionStores, ref: LeaseRef): Promise<Lease> {
  const { records, gates, config, clock } = stores;
  const startedAt = clock.now();
  const recorded = await records.get(ref);
  if (!recorded) throw noSuchLease();
  const { key, lease } = recorded;
  if (lease.ending) throw endedProblem(lease, lease.ending);

  // The ticket is read before the gate, so that a refill cannot hide the lease from both reads.
  const store = stores.ticketsOf(gateNameOf(ref));
  const [ticket] = grantTime(lease) === undefined ? await store.getMany([ticketRef(recorded)]) : [];
  const [gate, state] = await settle([gates.read(gateNameOf(ref)), config.current()]);
  const now = clock.now();
  const ended = (at: number) => endedProblem(lease, { at, code: lapseCode(lease, at) });
  if (lease.gateway && gate) {
    const seen = { gate, policy: policyOfGate(state, gate.name) };
    const report = keptReport(recorded, await stores.gateways.live(now), seen, { startedAt, now });
    if (report) return report;
  }
  const entry = gate?.byKey.get(key);
  const place = entry ?? ticket;
  if (!gate || !place || hasLapsed(place, now)) throw ended(place?.expiresAt ?? now);

  const isHolder = entry !== undefined && holds(gate, entry);
  if (now >= (isHolder ? runDeadline(lease) : queueDeadline(lease))) throw ended(now);
  if (isHolder) return grantedReport(recorded, entry, { startedAt, now });

  const policy = policyOfGate(state, gate.name);
  const queue = queueOfKey(policy, key);
  const outside = !entry && ticket && queue && (await stores.positions.of(gate, queue, ticket));
  const position = entry ? positionOf(gate, entry) : outside || 1;
  const reason = waitReason(gate, policy, key);
  const waiting = { position, ...reason, retryAfterMs: 0, expiresAt: place.expiresAt };
  return queuedReport(recorded, waiting, { startedAt, now });
}
