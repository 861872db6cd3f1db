import { capacitiesOver } from '../../shared/config/capacities.ts';

/** By this long after its expiry, anyone who waits must have had a dead lease's slot back. */
const reclaimedWithinMs = 2500;

/**
 * What callers have been told, and the checks on that. It never looks at the store.
 *
 * A query is `{ name, user, queue, priority, slots }`, and the ledger adds what it is told.
 */
export class AdmissionLedger {
  queries = [];
  /** Each configuration, with the span in which a gate may have obeyed it. */
  #eras = [];
  #world;

  /**
   * Without faults, a caller that keeps renewing must keep its lease. In a calm run nothing changes
   * either, so order and progress are checked as well.
   */
  constructor(world, { isCalm, hasFaults }) {
    this.#world = world;
    this.isCalm = isCalm;
    this.hasFaults = hasFaults;
  }

  changeBegins(config, paused) {
    this.#eras.push({ config, paused, endsAt: Infinity });
  }

  changeIsInForce() {
    for (const era of this.#eras.slice(0, -1)) era.endsAt = Math.min(era.endsAt, this.#now());
  }

  arrives(query) {
    this.queries.push(
      Object.assign(query, { arrivedAt: this.#now(), holdsUntil: 0, goneAt: Infinity }),
    );
  }

  /** `until` is on the caller's own clock, as the API says to work it out. */
  granted(query, until) {
    if (until <= this.#now() || query.hasStopped) return;
    if (query.grantedAt === undefined) this.#world.counts.grants++;
    query.grantedAt ??= this.#now();
    query.waitsUntil = 0;
    query.holdsUntil = Math.max(query.holdsUntil, until);
    this.#checkLimits(query);
  }

  queued(query, sentAt, until, position) {
    query.waitsUntil = until;
    query.toldToWaitAt = this.#now();
    query.queuedAt ??= this.#now();
    const isWideAndNext = query.slots > 1 && position === 1;
    if (!isWideAndNext) query.passableAt = sentAt;
    this.#world.check(
      sentAt > query.holdsUntil || this.#now() > query.holdsUntil || sentAt < query.grantedAt,
      () => `${query.name} was told to wait while it held a slot`,
    );
    if (!this.isCalm) return;
    this.#checkOrder(query, sentAt);
    this.#checkProgress(query, sentAt);
  }

  ended(query, code) {
    const isFair = [
      'queue-timeout',
      'queue-full',
      'runtime-exceeded',
      ...(query.slots > 1 ? ['invalid-request'] : []),
    ].includes(code);
    this.#world.check(
      this.hasFaults || isFair,
      () => `${query.name} kept renewing, and was told ${code}`,
    );
  }

  /** The query no longer runs, from the moment that its release is sent. */
  stops(query) {
    Object.assign(query, { hasStopped: true, holdsUntil: 0 });
  }

  isGone(query) {
    query.goneAt = this.#now();
  }

  /** Its last request may be held open, and keep it alive that much longer. */
  dies(query, lifeMs) {
    query.goneAt = this.#now() + lifeMs + reclaimedWithinMs;
  }

  #checkLimits(query) {
    const holding = this.queries.filter(({ holdsUntil }) => holdsUntil > this.#now());
    for (const { name, includes, limitIn } of this.#limitsOn(query)) {
      const members = holding.filter(includes);
      // The last of these to get its slot got it after all had arrived, under some limit since then.
      const since = Math.max(...members.map(({ arrivedAt }) => arrivedAt));
      const limit = Math.max(...this.#eras.filter(({ endsAt }) => endsAt >= since).map(limitIn));
      this.#world.check(
        slotsOf(members) <= limit,
        () => `${members.map((q) => q.name)} run at once, past ${name} of ${limit}`,
      );
    }
  }

  #limitsOn({ queue, user }) {
    const { config } = this.#eras.at(-1);
    const shared = capacitiesOver(config, queue).map((capacity) => ({
      name: `the limit of ${capacity}`,
      includes: (other) => capacitiesOver(config, other.queue).includes(capacity),
      limitIn: (era) => era.config.capacities[capacity].limit,
    }));
    return [
      {
        name: "the queue's limit",
        includes: (other) => other.queue === queue,
        limitIn: (era) => (era.paused.includes(queue) ? 0 : era.config.queues[queue].limit),
      },
      {
        name: "the user's limit",
        includes: (other) => other.queue === queue && other.user === user,
        limitIn: (era) => era.config.queues[queue].perUserLimit ?? Infinity,
      },
      ...shared,
    ];
  }

  /**
   * Nobody may have passed this waiter: no later arrival of its own rank, and nobody of a lower
   * priority, apart from one whom a refill was already moving in, or a wide one that was next.
   */
  #checkOrder(waiter, sentAt) {
    const { perUserLimit, fairShare } = this.#eras.at(-1).config.queues[waiter.queue];
    const passer = this.queries.find(
      (other) =>
        other.queue === waiter.queue &&
        other.grantedAt < sentAt &&
        (other.user === waiter.user || !perUserLimit) &&
        (other.priority < waiter.priority
          ? (other.passableAt ?? other.arrivedAt) > waiter.queuedAt + 10 * this.#world.maxHopMs
          : other.priority === waiter.priority &&
            other.arrivedAt > waiter.queuedAt &&
            (other.user === waiter.user || !fairShare)),
    );
    this.#world.check(!passer, () => `${passer.name} passed ${waiter.name}`);
  }

  /** One that is told to wait must have had enough others in its way to reach some limit. */
  #checkProgress(waiter, sentAt) {
    const others = this.queries.filter(
      (other) => other !== waiter && other.goneAt >= sentAt - 20 * this.#world.maxHopMs,
    );
    const isHeld = this.#limitsOn(waiter).some(
      ({ includes, limitIn }) =>
        slotsOf([waiter, ...others.filter(includes)]) > limitIn(this.#eras.at(-1)),
    );
    this.#world.check(isHeld, () => `${waiter.name} waits beside a free slot`);
  }

  #now() {
    return this.#world.time.now();
  }
}

const slotsOf = (queries) => queries.reduce((sum, { slots }) => sum + slots, 0);
