import type { Rules, SlotsRequest, SyncReply, SyncRequest } from '../../api/sync-routes.ts';
import { maxOpenJobs } from '../../api/sync-routes.ts';
import type { ConfigState } from '../../config/config-store.ts';
import type { Caller } from '../../core/caller.ts';
import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { gatePolicies, policyOfQueue, queueNamed } from '../gate/gate-policy.ts';
import { endedProblem } from '../leases/lease-report.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { classStanding, noStanding } from './class-standing.ts';
import { GateSync, type SyncedGate } from './gate-sync.ts';
import type { GatewayReport } from './gateway-store.ts';
import { KeptClass } from './kept-class.ts';
import { KeptJobs, type Sender } from './kept-jobs.ts';
import { gatewayTag } from './slot-key.ts';

/** Gateways' calls for slots may take this much of the route's rate. The rest is for their queries. */
const shareOfRate = 0.6;

/** The server's side of kept slots. docs/kept-slots.md explains the whole. */
export class KeptSlots {
  readonly #stores: AdmissionStores;
  readonly #keeper: GateKeeper;
  readonly #jobs: KeptJobs;

  constructor(stores: AdmissionStores, keeper: GateKeeper) {
    this.#stores = stores;
    this.#keeper = keeper;
    this.#jobs = new KeptJobs(stores);
  }

  async sync(caller: Caller, request: Omit<SyncRequest, 'log'>): Promise<SyncReply> {
    const { config, clock } = this.#stores;
    const { holder, slots, jobs } = request;
    const startedAt = clock.now();
    const sender = { caller, holder, gateway: gatewayTag(caller, request.gateway) };
    await config.atLeast(slots?.revision ?? 0);
    const [reply] = await config.using((state) =>
      settle([
        slots && this.#syncSlots(sender, state, slots, startedAt),
        ...jobs.map((job) => this.#jobs.store(sender, state, job)),
      ]),
    );
    return { classes: [], stopped: [], minGapMs: 0, ...reply, now: clock.now() };
  }

  async #syncSlots(sender: Sender, state: ConfigState, slots: SlotsRequest, startedAt: number) {
    const { config, gateways, settings } = this.#stores;
    const { gateway, caller } = sender;
    const classes = slots.classes.map((request) => {
      const policy = policyOfQueue(state, request.queue);
      const queue = queueNamed(policy, request.queue);
      return queue && { gate: policy.gate, kept: new KeptClass(gateway, request, queue) };
    });
    const own = reportOf(sender, slots, startedAt);
    const known = classes.filter((each) => each !== undefined);
    const [gates, reports] = await settle([
      this.#syncGates(gateway, slots, known),
      gateways.live(startedAt),
      slots.report && this.#report(own, slots),
    ]);

    const busy = reports.filter((each) => each.gateway !== gateway && each.classes.length > 0);
    const elsewhere = busy.flatMap((each) => each.classes);
    // A gate may have shown that there is a later configuration.
    const latest = await config.current();
    return {
      rules: latest.revision === slots.revision ? undefined : rulesOf(latest, caller),
      classes: classes.map((each, index) => {
        const synced = each && gates.get(each.gate);
        const rest = [...elsewhere, ...own.classes.toSpliced(index, 1)];
        return synced ? classStanding(each.kept, synced, rest, startedAt) : noStanding;
      }),
      stopped: await this.#stopped(
        reports.find((each) => each.gateway === gateway),
        slots,
      ),
      minGapMs: Math.ceil(((busy.length + 1) * 1000) / (settings.syncsPerSecond * shareOfRate)),
    };
  }

  async #syncGates(
    gateway: string,
    { nextSlot, ttlSeconds }: SlotsRequest,
    classes: { gate: string; kept: KeptClass }[],
  ): Promise<Map<string, SyncedGate>> {
    const ttlMs = Math.round(ttlSeconds * 1000);
    const synced = [...new Set(classes.map(({ gate }) => gate))].map(async (name) => {
      const inGate = classes.flatMap(({ gate, kept }) => (gate === name ? kept : []));
      const request = { name, gateway, nextSlot, ttlMs, classes: inGate };
      return [name, await new GateSync(this.#stores, this.#keeper, request).run()] as const;
    });
    return new Map(await settle(synced));
  }

  /** The alarms on waits and timeouts hear of local lines here. A repeated call is not counted. */
  async #report(report: GatewayReport, { classes, heard }: SlotsRequest): Promise<void> {
    const { gateways, metrics } = this.#stores;
    if (!(await gateways.report(report, heard))) return;
    for (const { queue, timedOut, longestWaitMs } of classes) {
      if (timedOut > 0) metrics.record('QueueTimeouts', timedOut, queue);
      if (longestWaitMs > 0) metrics.record('WaitTime', longestWaitMs, queue);
    }
  }

  async #stopped(report: GatewayReport | undefined, { heard }: SlotsRequest) {
    const jobIds = [...(report?.stopped ?? [])].filter((jobId) => !heard.includes(jobId));
    return (await this.#stores.records.ofJobs(jobIds.slice(0, maxOpenJobs))).flatMap((recorded) => {
      if (!recorded.lease.ending) return [];
      const { code, message } = endedProblem(recorded.lease, recorded.lease.ending);
      return { jobId: recorded.ref.jobId, code, detail: message };
    });
  }
}

function rulesOf(state: ConfigState, { user, groups }: Caller): Rules {
  const queues = [...gatePolicies(state).values()].flatMap((policy) => policy.queues);
  const shut = queues.filter(({ isShut }) => isShut).map(({ name }) => name);
  return { revision: state.revision, config: state.config, shut, caller: { user, groups } };
}

function reportOf({ gateway, holder }: Sender, slots: SlotsRequest, now: number): GatewayReport {
  const classes = slots.classes.map(
    ({ held, asks, spares, withdrawn, timedOut, longestWaitMs, ...load }) => ({
      ...load,
      slots: held.length,
      asks: asks.length,
    }),
  );
  const expiresAt = now + Math.round(slots.ttlSeconds * 1000);
  return { gateway, holder, call: slots.call, at: now, expiresAt, classes };
}
