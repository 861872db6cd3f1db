import { toGate } from '../../shared/admission/gate/gate-item.ts';
import { isKept } from '../../shared/admission/kept/slot-key.ts';

/**
 * The queries that really run, on either path, and the checks on them.
 *
 * A query runs from its grant until its work ends or is told to stop. In a process that is stalled or
 * dead nothing can tell it, so it runs until the expiry that it was last given.
 */
export class KeptLedger {
  runs = new Set();
  /** Each configuration, with the span in which a gate may have obeyed it. */
  #eras = [];
  #world;
  #lagMs;

  /** A gateway may start a query by a configuration that ended `lagMs` ago. */
  constructor(world, lagMs) {
    this.#world = world;
    this.#lagMs = lagMs;
    world.afterWrite = (key) => key.pk.startsWith('gate#') && this.#checkBacked();
  }

  changeBegins(config, paused) {
    this.#eras.push({ config, paused, endsAt: Infinity });
  }

  changeIsInForce() {
    for (const era of this.#eras.slice(0, -1)) era.endsAt = Math.min(era.endsAt, this.#now());
  }

  /** `run` has `{ name, gateway, lease, user, queue, askedAt }`. */
  starts(run) {
    const { name, lease, askedAt } = run;
    this.#world.check(lease.expiresInMs() > 0, () => `${name} started on a slot that had expired`);
    const since = lease.isAlone ? askedAt : this.#now() - this.#lagMs;
    run.eras = this.#eras.filter(({ endsAt }) => endsAt >= since);
    this.runs.add(run);
    this.#world.counts.grants++;
    this.#checkLimits(run);
    if (!lease.isAlone) this.#checkBacked();
  }

  stops(run) {
    this.runs.delete(run);
  }

  #running() {
    return [...this.runs].filter(({ lease, isForced }) => !isForced && lease.expiresInMs() > 0);
  }

  #checkLimits(run) {
    const { queue, user, eras } = run;
    const inQueue = (other) => other.queue === queue;
    const capOf = ({ config }) => config.queues[queue].perUserLimit ?? Infinity;
    // A query that began before its queue counted users runs on a slot that is no user's.
    const isCounted = (other) => other.eras.every((era) => capOf(era) < Infinity);
    const limits = {
      "the queue's limit": [
        inQueue,
        ({ config, paused }) => (paused.includes(queue) ? 0 : config.queues[queue].limit),
      ],
      "the user's limit": [(it) => inQueue(it) && it.user === user && isCounted(it), capOf],
      "the capacity's limit": [
        () => true,
        ({ config }) => config.capacities.both?.limit ?? Infinity,
      ],
      "the inner capacity's limit": [
        (other) => queue !== 'c' && other.queue !== 'c',
        ({ config }) => config.capacities.inner?.limit ?? Infinity,
      ],
    };
    const running = this.#running();
    for (const [name, [includes, limitIn]] of Object.entries(limits)) {
      const members = running.filter(includes);
      const limit = Math.max(...eras.map(limitIn));
      this.#world.check(
        members.reduce((sum, { slots = 1 }) => sum + slots, 0) <= limit,
        () => `${members.map((each) => each.name)} run at once, past ${name} of ${limit}`,
      );
    }
  }

  /** A freed slot shows in the limits only if someone takes it just then. This sees it at once. */
  #checkBacked() {
    const kept = this.#running().filter(({ lease }) => !lease.isAlone);
    if (kept.length === 0) return;
    const gate = toGate(this.#world.table.get(this.gateKey));
    const held = gate.entries.slice(0, gate.holders).filter(({ key }) => isKept(key));
    for (const { tag, name } of new Set(kept.map(({ gateway }) => gateway))) {
      const needed = kept.filter(({ gateway }) => gateway.tag === tag).length;
      const slots = held.filter(({ key }) => key.startsWith(tag)).length;
      this.#world.check(slots >= needed, () => `${name} runs ${needed} queries on ${slots} slots`);
    }
  }

  #now() {
    return this.#world.time.now();
  }
}
