import type { Lease } from '../../api/lease-routes.ts';
import type { KeptSlotsView } from '../../api/queue-routes.ts';
import { grantTime } from '../../jobs/job.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { type Gate, hasLapsed, holdersOf } from '../gate/gate.ts';
import { type GatePolicy, type QueuePolicy, queueOfKey } from '../gate/gate-policy.ts';
import { type CallTimes, grantedReport, queuedReport } from '../leases/lease-report.ts';
import type { Recorded } from '../records/lease-records.ts';
import { waitReason } from '../waiting/wait-reason.ts';
import type { GatewayReport } from './gateway-store.ts';
import { classPrefix, gatewayOf, isKept } from './slot-key.ts';

/** What gateways have in one queue: their slots from its gate, and the rest from their reports. */
export class LocalLines {
  /** One for each class of each gateway. */
  readonly classes: (KeptSlotsView & { jobIds: string[]; asks: number })[];

  constructor(
    reports: GatewayReport[],
    { gate, policy }: { gate: Gate; policy: GatePolicy },
    queue: QueuePolicy,
    now: number,
  ) {
    const held = holdersOf(gate).filter((entry) => !hasLapsed(entry, now));
    this.classes = reports.flatMap(({ gateway, holder, at, classes }) => {
      const left = held.filter(({ key }) => gatewayOf(key) === gateway).map(({ key }) => key);
      const own = classes.filter((each) => each.queue === queue.name);
      return own.map(({ priority, user, waiting, jobIds, asks, ...load }, index) => {
        const prefix = classPrefix(gateway, user, queue.tag);
        // Keys do not tell priorities apart, so the last class has what the others did not report.
        const isLast = !own.slice(index + 1).some((other) => other.user === user);
        const keys = left.filter((key) => key.startsWith(prefix));
        const slots = isLast ? keys.length : Math.min(load.slots, keys.length);
        for (const key of keys.slice(0, slots)) left.splice(left.indexOf(key), 1);
        return {
          ...{ holder, priority, user, slots, waiting, jobIds, asks },
          running: Math.min(load.running, slots),
          oldestWaitMs: waiting > 0 ? load.oldestWaitMs : 0,
          reportedAt: new Date(at).toISOString(),
          ...(waiting > 0 && waitReason(gate, policy, prefix)),
        };
      });
    });
  }

  sum(field: 'running' | 'waiting' | 'asks'): number {
    return this.classes.reduce((total, each) => total + each[field], 0);
  }

  get oldestWaitMs(): number {
    return Math.max(0, ...this.classes.map(({ oldestWaitMs }) => oldestWaitMs));
  }
}

/** The reports of the gateways that are alive, unless a gate shows that none has anything in it. */
export async function reportsOn(
  { gateways, clock }: AdmissionStores,
  gate: Gate | undefined,
): Promise<GatewayReport[]> {
  const mayHaveAny = gate && (gate.tickets.size > 0 || gate.entries.some(({ key }) => isKept(key)));
  return mayHaveAny ? gateways.live(clock.now()) : [];
}

/** A query's record as a lease's report, or `undefined` if its gateway has gone. */
export function keptReport(
  recorded: Recorded,
  reports: GatewayReport[],
  { gate, policy }: { gate: Gate; policy: GatePolicy },
  times: CallTimes,
): Lease | undefined {
  const { lease, key, ref } = recorded;
  const report = reports.find(({ gateway }) => gateway === lease.gateway);
  if (!report) return undefined;
  if (grantTime(lease) !== undefined) {
    return grantedReport(recorded, gate.byKey.get(lease.slotKey ?? '') ?? report, times);
  }
  const own = report.classes.find(({ jobIds }) => jobIds.includes(ref.jobId));
  const position = Math.max((own?.jobIds.indexOf(ref.jobId) ?? 0) + 1 - (own?.running ?? 0), 1);
  const reason = waitReason(gate, policy, key);
  const place = { position, ...reason, retryAfterMs: 0, expiresAt: report.expiresAt };
  return queueOfKey(policy, key) && queuedReport(recorded, place, times);
}
