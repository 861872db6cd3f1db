import { userTag } from '../../../shared/admission/gate/entry-key.ts';
import { gatePolicies } from '../../../shared/admission/gate/gate-policy.ts';
import type { Contender } from '../../../shared/admission/tickets/line.ts';
import type { Config } from '../../../shared/config/config.ts';
import { SortedList } from '../../../shared/core/sorted-list.ts';
import { ownerDigest } from '../../../shared/jobs/lease-id.ts';
import { Column } from '../column.ts';
import type { QueryLog } from '../log/query-log.ts';
import { type GroupsByUser, leaseDrafter } from './lease-drafter.ts';
import { VirtualGate } from './virtual-gate.ts';

/** How a query can end. One that is `stranded` waits for ever: its queue has no slot and no timeout. */
const fates = [
  'stranded',
  'released',
  'runtime-exceeded',
  'queue-timeout',
  'queue-full',
  'rejected-by-rule',
  'too-wide',
] as const;

type Fate = (typeof fates)[number];

interface ReplayOptions {
  groups?: GroupsByUser;
  onProgress?: (queriesDone: number) => void;
}

interface Claim extends Contender {
  /** Its place in the log. */
  index: number;
  gate: VirtualGate<Claim>;
  maxRunMs: number;
  isGranted: boolean;
}

/** When a claim releases its slot, or when it times out. */
interface Deadline {
  at: number;
  claim: Claim;
}

const progressEvery = 16_384;
const rankLength = 6;

/** A log, run through one configuration in virtual time. It tells what became of each query. */
export class Replay {
  readonly queues: string[];
  /** By the name of a queue. The queues of a capacity have the same one. */
  readonly gates = new Map<string, VirtualGate<Claim>>();
  /** By each query's place in the log: its place in `queues`, or -1 if it was refused before it had one. */
  readonly queue: Column;
  readonly waitMs: Column;
  readonly heldMs: Column;
  readonly slots: Column;
  /** 1 where a queue that is not enforced would have held it. */
  readonly wouldWait: Column;
  readonly #fate: Column;
  readonly #log: QueryLog;
  readonly #releases = new SortedList<Deadline>(byTime);
  /** A grant leaves its timeout here, since finding it in a long line costs more than skipping it. */
  readonly #timeouts = new SortedList<Deadline>(byTime);
  #now = 0;

  constructor(log: QueryLog, config: Config, options: ReplayOptions = {}) {
    this.#log = log;
    this.queues = Object.keys(config.queues);
    this.queue = new Column(Int16Array, log.size);
    this.waitMs = new Column(Float64Array, log.size);
    this.heldMs = new Column(Float64Array, log.size);
    this.slots = new Column(Uint8Array, log.size);
    this.wouldWait = new Column(Uint8Array, log.size);
    this.#fate = new Column(Uint8Array, log.size);
    for (const policy of gatePolicies({ config, pauses: [], revision: 0 }).values()) {
      const gate = new VirtualGate<Claim>(policy, (claim) => this.#grant(claim));
      for (const { name } of policy.queues) this.gates.set(name, gate);
    }
    this.#run(config, options);
  }

  /** When the last query arrived or ended. */
  get endedAt(): number {
    return this.#now;
  }

  fateOf(index: number): Fate {
    return fates[this.#fate.at(index)] as Fate;
  }

  #run(config: Config, { groups, onProgress }: ReplayOptions): void {
    const log = this.#log;
    const draft = leaseDrafter(log, config, groups);
    // Fair shares take turns in the order of these tags, not of the names.
    const userTags = log.users.map((user) => userTag(ownerDigest(user)));
    const queueNumbers = new Map(this.queues.map((name, number) => [name, number]));
    for (let index = 0; index < log.size; index++) {
      if (index % progressEvery === 0) onProgress?.(index);
      const now = log.arrivedAt.at(index);
      this.#advanceTo(now);
      this.#now = now;
      const rank = index.toString(36).padStart(rankLength, '0');
      const lease = draft(index, rank);
      if (!lease) {
        this.queue.set(index, -1);
        this.#end(index, 'too-wide');
        continue;
      }
      const { queue, priority, slots = 1, maxRunMs = Infinity, queueTimeoutMs = Infinity } = lease;
      const gate = this.gates.get(queue);
      const user = userTags[log.user.at(index)] as string;
      this.queue.set(index, queueNumbers.get(queue) ?? -1);
      if (gate) {
        this.slots.set(index, slots);
        const claim = {
          queue,
          user,
          slots,
          priority,
          rank,
          index,
          gate,
          maxRunMs,
          isGranted: false,
        };
        this.#arrive(claim, now + queueTimeoutMs);
      } else this.#end(index, 'rejected-by-rule');
    }
    this.#advanceTo(Number.MAX_VALUE);
  }

  #arrive(claim: Claim, timeoutAt: number): void {
    const { index, gate } = claim;
    this.wouldWait.set(index, Number(gate.wouldWait(claim)));
    const refusal = gate.arrive(claim, timeoutAt > this.#now);
    if (refusal) this.#end(index, refusal);
    else if (!claim.isGranted && timeoutAt < Infinity) this.#timeouts.add({ at: timeoutAt, claim });
  }

  /** At one instant, releases come before timeouts, as a waiter that finds itself a holder stays. */
  #advanceTo(time: number): void {
    for (;;) {
      const [release, timeout] = [this.#releases.first(), this.#timeouts.first()];
      if (release && release.at <= Math.min(time, timeout?.at ?? time)) this.#release(release);
      else if (timeout && timeout.at <= time) this.#timeOut(timeout);
      else return;
    }
  }

  #release(deadline: Deadline): void {
    const { at, claim } = deadline;
    this.#releases.delete(deadline);
    this.#now = at;
    claim.gate.release(claim);
  }

  #timeOut(deadline: Deadline): void {
    const { at, claim } = deadline;
    this.#timeouts.delete(deadline);
    if (claim.isGranted) return;
    this.#now = at;
    this.#endWait(claim);
    this.#end(claim.index, 'queue-timeout');
    claim.gate.giveUp(claim);
  }

  #grant(claim: Claim): void {
    const runMs = this.#log.runMs.at(claim.index);
    const heldMs = Math.min(runMs, claim.maxRunMs);
    this.#endWait(claim);
    this.heldMs.set(claim.index, heldMs);
    this.#end(claim.index, heldMs < runMs ? 'runtime-exceeded' : 'released');
    claim.isGranted = true;
    this.#releases.add({ at: this.#now + heldMs, claim });
  }

  #endWait({ index }: Claim): void {
    this.waitMs.set(index, this.#now - this.#log.arrivedAt.at(index));
  }

  #end(index: number, fate: Fate): void {
    this.#fate.set(index, fates.indexOf(fate));
  }
}

function byTime(a: Deadline, b: Deadline): number {
  return a.at - b.at || a.claim.index - b.claim.index;
}
