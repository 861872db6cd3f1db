import { clockSkewMs } from '../../shared/core/clock.ts';

/** How long a server may go on using a configuration that has been replaced. */
export const configLagMs = 4000;

/**
 * What sessions and engines have been told, and the checks on that. It never looks at the store.
 *
 * A reply shows how things stood at some moment between its request's sending and its arrival. So an
 * engine is known to be there from when its `launch` arrives until its last good request was sent.
 * Replies also promise it, and its sessions, a time to live. Only a cause may cut that short.
 */
export class PoolLedger {
  engines = new Map();
  /** The settings of each configuration, and when the last server has dropped them. */
  #eras = [];
  #world;

  constructor(world) {
    this.#world = world;
    world.counts.launches = 0;
  }

  changeBegins(settings) {
    this.#eras.push({ settings, endsAt: Infinity });
  }

  changeIsStored() {
    for (const era of this.#eras) {
      if (era !== this.#eras.at(-1)) era.endsAt = Math.min(era.endsAt, this.#now() + configLagMs);
    }
  }

  launched(session, { reply, sentAt }) {
    const { engineId, engineToken, shareLevel, tenant, subdomain } = reply;
    this.#world.counts.launches++;
    const engine = {
      name: `e${this.engines.size}`,
      credentials: { engineId, engineToken },
      slot: [shareLevel, tenant, subdomain].join('/'),
      shareLevel,
      user: session.user,
      askedAt: session.askedAt,
      knownAt: this.#now(),
      servedAt: sentAt,
      livedAt: sentAt,
      // A launch is refused from its deadline by the clock of whichever server it reaches.
      promisedUntil: sentAt + reply.expiresInMs - clockSkewMs,
      registeringAt: Infinity,
      drainOrderedAt: Infinity,
      endOrderedAt: Infinity,
      drainedBy: Infinity,
      goneBy: Infinity,
      sessions: new Set(),
    };
    this.engines.set(engineId, engine);
    this.#check(engine);
    return engine;
  }

  /** Registering swaps the lock's deadline for that of the first heartbeat, which may be sooner. */
  registers(engine) {
    engine.registeringAt = this.#now();
    const firstBeatDue = this.#now() + this.#shortestMs('heartbeatTimeoutSeconds');
    engine.promisedUntil = Math.min(engine.promisedUntil, firstBeatDue);
  }

  directed(engine, { reply, sentAt }) {
    const { directive = 'stop', expiresInMs } = reply ?? {};
    if (directive === 'stop') return this.isGone(engine);
    const isLaunching = engine.registeringAt === Infinity;
    const until = sentAt + expiresInMs - (isLaunching ? clockSkewMs : 0);
    engine.promisedUntil = Math.max(engine.promisedUntil, until);
    engine.isReady = !isLaunching;
    this.#seen(engine, sentAt, directive === 'drain');
  }

  /** A drain ends an engine that has not registered yet. */
  ordersDrain(engine) {
    if (!engine.isReady) this.ordersEnd(engine);
    engine.drainOrderedAt = Math.min(engine.drainOrderedAt, this.#now());
  }

  ordersEnd(engine) {
    engine.endOrderedAt = Math.min(engine.endOrderedAt, this.#now());
  }

  isGone(engine) {
    engine.goneBy = Math.min(engine.goneBy, this.#now());
    this.#check(engine);
  }

  connected(session, answer) {
    const { engineId, endpoint } = answer.reply;
    const engine = this.engines.get(engineId);
    this.#world.check(
      endpoint === engine?.name && engine.registeringAt < Infinity,
      () => `${session.name} was sent to ${endpoint}, which ${engineId} did not register`,
    );
    this.#world.counts.grants++;
    Object.assign(session, { engine, until: 0, endedAt: Infinity });
    engine.sessions.add(session);
    this.renewed(session, answer);
  }

  renewed(session, { reply, sentAt }) {
    session.until = Math.max(session.until, sentAt + reply.expiresInMs);
    this.#seen(session.engine, sentAt, reply.engineState === 'draining');
  }

  expired({ name, engine, until }) {
    this.#world.check(
      until <= this.#now() || this.#mayBeCutOff(engine, this.#now()),
      () => `${name} lost its session on ${engine.name} ${until - this.#now()} ms early`,
    );
  }

  ends(session) {
    session.endedAt = this.#now();
  }

  #seen(engine, sentAt, isDraining) {
    engine.livedAt = Math.max(engine.livedAt, sentAt);
    if (isDraining) engine.drainedBy = Math.min(engine.drainedBy, this.#now());
    else engine.servedAt = Math.max(engine.servedAt, sentAt);
    this.#check(engine);
  }

  #check(engine) {
    const { name, livedAt, servedAt, drainedBy, goneBy } = engine;
    const check = (holds, fault) => this.#world.check(holds, () => `${name} ${fault}`);
    check(livedAt <= goneBy && servedAt <= drainedBy, 'came back to life');
    check(drainedBy === Infinity || this.#mayDrainAt(engine) <= drainedBy, 'drains for no cause');
    check(goneBy === Infinity || this.#mayBeGone(engine, goneBy), 'was stopped for no cause');
    const others = [...this.engines.values()].filter((other) => other !== engine);
    for (const other of others.filter(({ slot }) => slot === engine.slot)) {
      check(
        this.#mayFollow(engine, other) && this.#mayFollow(other, engine),
        `shares its slot with ${other.name}`,
      );
    }
    const own = [engine, ...others.filter(({ user }) => user === engine.user)];
    for (const { knownAt } of own) {
      const isLive = (one) => one.livedAt > knownAt || !this.#mayBeGone(one, knownAt);
      this.#checkCap(
        'maxEnginesPerUser',
        own.filter((one) => one.knownAt <= knownAt && isLive(one)),
      );
    }
    this.#checkCap('maxSessionsPerEngine', sessionsOn(engine, this.#now()));
  }

  /** If `next` served after `first` was launched, then `first` must have made way for it. */
  #mayFollow(first, next) {
    if (first.knownAt >= next.servedAt) return true;
    const hasCause =
      this.#mayDrainAt(first) <= next.knownAt || this.#mayBeGone(first, next.knownAt);
    return hasCause && first.servedAt <= next.knownAt;
  }

  #checkCap(setting, members) {
    if (members.length < 2) return;
    const since = Math.min(...members.map(({ askedAt }) => askedAt));
    const eras = this.#eras.filter(({ endsAt }) => endsAt >= since);
    const cap = Math.max(...eras.map(({ settings }) => settings[setting]));
    this.#world.check(
      members.length <= cap,
      () => `${members.map(({ name }) => name)} are live at once, past ${setting} of ${cap}`,
    );
  }

  #mayBeGone(engine, at) {
    const mayBeUnwanted =
      engine.shareLevel === 'CONNECTION' ||
      this.#mayDrainAt(engine) <= at ||
      this.#mayPassAt(engine.registeringAt, 'idleTimeoutSeconds') <= at;
    return this.#mayBeCutOff(engine, at) || (mayBeUnwanted && sessionsOn(engine, at).length === 0);
  }

  /** Whether it had a cause to end even under a session. */
  #mayBeCutOff(engine, at) {
    const drainEndsAt = this.#mayPassAt(this.#mayDrainAt(engine), 'drainTimeoutSeconds');
    return Math.min(engine.endOrderedAt, engine.promisedUntil, drainEndsAt) <= at;
  }

  #mayDrainAt({ drainOrderedAt, registeringAt }) {
    return Math.min(drainOrderedAt, this.#mayPassAt(registeringAt, 'maxLifetimeSeconds'));
  }

  /** The earliest that any server may find this timeout to have passed. */
  #mayPassAt(start, setting) {
    return start + this.#shortestMs(setting) - clockSkewMs;
  }

  #shortestMs(setting) {
    return 1000 * Math.min(...this.#eras.map(({ settings }) => settings[setting] || Infinity));
  }

  #now() {
    return this.#world.time.now();
  }
}

function sessionsOn({ sessions }, at) {
  return [...sessions].filter(({ until, endedAt }) => Math.min(until, endedAt) > at);
}
