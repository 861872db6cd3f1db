import type {
  EndedLease,
  Lease,
  LeaseRequest,
  ReleasedLease,
  ReleaseRequest,
} from '../../api/lease-routes.ts';
import { type Caller, hasRole, principalOf } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import type { LeaseRecord } from '../../jobs/job.ts';
import { gateNameOf, noSuchLease, ownLease, parseLeaseId } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { entryKey } from '../gate/entry-key.ts';
import type { Gate } from '../gate/gate.ts';
import { rankMaker } from '../tickets/ticket.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { withdraw } from '../upkeep/withdraw.ts';
import { arrive, isRefusal } from './arrive.ts';
import { draftLease, holderDigest } from './draft-lease.ts';
import { LeaseCall } from './lease-call.ts';
import { LeaseFollower } from './lease-follower.ts';
import { endedProblem, wakeKey } from './lease-report.ts';
import type { TrackedLease } from './next-step.ts';
import { revokeWaiter } from './revoke-waiter.ts';

/** The life of a lease, as its callers drive it. */
export class Leases {
  readonly #stores: AdmissionStores;
  readonly #keeper: GateKeeper;
  readonly #follower: LeaseFollower;
  readonly #nextRank = rankMaker();

  constructor(stores: AdmissionStores, keeper: GateKeeper) {
    this.#stores = stores;
    this.#keeper = keeper;
    this.#follower = new LeaseFollower(stores, keeper);
  }

  async allocate(caller: Caller, request: LeaseRequest): Promise<Lease> {
    const { clock, config, random } = this.#stores;
    const now = clock.now();
    const rank = this.#nextRank(now);
    const owner = principalOf(caller, request);
    const { jobId = random.id(), attempt, sql, externalId, metadata } = request;
    const header = { jobId, user: owner.user, createdAt: now, sql, externalId, metadata };
    return config.using(async (state) => {
      const draft = await this.#draft(state.config, owner, request, { now, rank });
      const tracked = await arrive(this.#stores, this.#keeper, state, { header, attempt, draft });
      const [report] = await this.#call(now, [tracked], request.waitSeconds);
      return orThrow(report);
    });
  }

  async renew(caller: Caller, leaseId: string, waitSeconds: number): Promise<Lease> {
    return orThrow((await this.#renew(caller, [leaseId], waitSeconds)).get(leaseId));
  }

  async renewMany(
    caller: Caller,
    leaseIds: string[],
    waitSeconds: number,
  ): Promise<(Lease | EndedLease)[]> {
    const reports = await this.#renew(caller, [...new Set(leaseIds)], waitSeconds);
    return leaseIds.map((leaseId) => {
      const report = reports.get(leaseId) ?? noSuchLease();
      if (!(report instanceof Problem)) return report;
      return { leaseId, status: report.status, code: report.code, detail: report.message };
    });
  }

  /** Ends a lease in any state. It depends on nothing that another caller can change. */
  async release(
    caller: Caller,
    leaseId: string,
    { outcome, error, runMs, runtimeExceeded }: ReleaseRequest,
  ): Promise<ReleasedLease> {
    const { gates, records, clock } = this.#stores;
    const ref = ownLease(caller, leaseId);
    const now = clock.now();
    const user = requiredOwner(caller);
    const code = runtimeExceeded ? 'runtime-exceeded' : 'released';
    const ending = { at: now, code, outcome, error } as const;
    const grantedAt = runMs === undefined ? undefined : Math.max(now - runMs, 0);
    const [removed, recorded] = await settle([
      gates.remove(gateNameOf(ref), entryKey(ref)),
      records.end(ref, user, ending, { grantedAt }),
    ]);
    if (removed) {
      // The slot is free by now, so a store that fails to refill does not fail the release.
      await this.#keeper.afterDeparture(removed, entryKey(ref)).catch((cause) => {
        this.#stores.log.warn('refill is left to a waiter', { gate: removed.name, error: cause });
      });
    }
    const gate =
      removed ?? (recorded && (await withdraw(this.#stores, this.#keeper, recorded, true)));
    return {
      state: 'released',
      leaseId,
      granted: gate ? this.#latestHolders(gate, ref.slots) : [],
    };
  }

  /** Ends a lease from outside the program that holds it. Only `force` frees a slot that is in use. */
  async revoke(
    caller: Caller,
    leaseId: string,
    { reason, force, ifWaiting }: { reason?: string; force: boolean; ifWaiting: boolean },
  ) {
    const { records, clock } = this.#stores;
    const ref = ownLease(caller, leaseId);
    const ending = { at: clock.now(), code: 'revoked', error: reason } as const;
    const recorded = ifWaiting
      ? await revokeWaiter(this.#stores, this.#keeper, { caller, ref, ending })
      : await records.end(ref, requiredOwner(caller), ending);
    if (!recorded) throw noSuchLease();
    // With `ifWaiting`, an entry that holds a slot by now may have a query running on it.
    await withdraw(this.#stores, this.#keeper, recorded, force && !ifWaiting);
    const { lease } = recorded;
    if (lease.ending && lease.ending.code !== 'revoked') throw endedProblem(lease, lease.ending);
    return { state: 'revoked', leaseId } as const;
  }

  /** A retry keeps its lease, even if the configuration would now refuse to route it. */
  async #draft(
    ...[config, owner, request, arrival]: Parameters<typeof draftLease>
  ): Promise<LeaseRecord> {
    try {
      return draftLease(config, owner, request, arrival);
    } catch (refusal) {
      const { jobId, attempt } = request;
      const earlier = jobId && (await this.#stores.records.ofAttempt(jobId, attempt));
      if (!earlier || earlier.user !== owner.user || isRefusal(earlier.lease)) throw refusal;
      return {
        ...earlier.lease,
        createdAt: arrival.now,
        rank: arrival.rank,
        holderDigest: holderDigest(request),
      };
    }
  }

  /** Reports by lease id. One that is not the caller's has none. */
  async #renew(
    caller: Caller,
    leaseIds: string[],
    waitSeconds: number,
  ): Promise<Map<string, Lease | Problem | undefined>> {
    const { clock, config, gates, records } = this.#stores;
    const now = clock.now();
    const named = leaseIds.flatMap((leaseId) => {
      const ref = parseLeaseId(leaseId, caller);
      return ref ? [{ leaseId, ref }] : [];
    });
    const gateNames = new Set(named.map(({ ref }) => gateNameOf(ref)));
    const [found] = await settle([
      records.getMany(named.map(({ ref }) => ref)),
      config.using(() => settle([...gateNames].map((name) => gates.read(name)))),
    ]);
    // Only its gateway renews the slot of a query that runs on a kept one.
    const known = named.flatMap(({ leaseId }, i) =>
      found[i] && !found[i].lease.gateway ? [{ leaseId, ...found[i] }] : [],
    );
    const reports = await this.#call(now, known, known.length < leaseIds.length ? 0 : waitSeconds);
    return new Map(known.map(({ leaseId }, index) => [leaseId, reports[index]]));
  }

  async #call(startedAt: number, leases: TrackedLease[], waitSeconds: number) {
    await this.#stores.records.keepWhileOpen(leases, startedAt);
    return new LeaseCall(this.#stores, this.#follower, startedAt).run(leases, waitSeconds * 1000);
  }

  /** The entries that the departure made holders, if any, and those that have got a slot since. */
  #latestHolders(afterDeparture: Gate, freed = 1): ReleasedLease['granted'] {
    const now = this.#stores.clock.now();
    const { entries, holders } = this.#stores.watch.newest(afterDeparture);
    const first = afterDeparture.entries.find(
      ({ through }) => through > afterDeparture.slots - freed,
    );
    const firstSeq = first?.seq ?? afterDeparture.seq;
    return entries
      .slice(0, holders)
      .filter(({ seq, expiresAt }) => seq >= firstSeq && expiresAt > now)
      .map((entry) => ({ wakeKey: wakeKey(entry), expiresInMs: entry.expiresAt - now }));
  }
}

/** Whose a lease must be for this caller to end it. A service may end anyone's. */
function requiredOwner(caller: Caller): string | undefined {
  return hasRole(caller, 'service') ? undefined : caller.user;
}

function orThrow(report: Lease | Problem | undefined = noSuchLease()): Lease {
  if (report instanceof Problem) throw report;
  return report;
}
