import { queueStatus } from '../../shared/admission/admin/queue-status.ts';
import { createAdmission } from '../../shared/admission/admission.ts';
import { configSchema } from '../../shared/config/config.ts';
import { VirtualGateway } from '../simulation/virtual-gateway.ts';
import { World } from '../simulation/world.ts';

export const admin = { user: 'admin', groups: [], role: 'admin' };

/** Plays a story on servers and gateways in virtual time, with no faults. A hop takes 6 to 7 ms. */
export function onSite({ servers = 3, settings = {}, seed = 1, ...config }, story) {
  const site = new Site(new World(seed));
  site.world.startServers(servers, createAdmission, { settings });
  return site.world.run(
    site.configure(config).then(() => story(site)),
    86_400_000,
  );
}

export const small = (limit, settings = {}) => ({ queues: { SMALL: { limit, ...settings } } });
export const plain = () => ({ alone: true });

/** A gateway that has just run enough queries to be keeping slots. */
export async function warmGateway(site, options = {}, request = {}) {
  const gateway = site.gateway(options);
  await Promise.all(Array.from({ length: 20 }, () => site.query(gateway, 1, request)));
  site.mostAtOnce = 0;
  site.refusals.length = 0;
  return gateway;
}

class Site {
  /** Every query that got a slot, in that order. */
  runs = [];
  /** The code of every query that did not. */
  refusals = [];
  running = 0;
  mostAtOnce = 0;

  constructor(world) {
    this.world = world;
    this.now = world.time.now;
    this.sleep = world.time.sleep;
  }

  async ask(handle) {
    const { reply, code } = await this.world.request(handle);
    if (code) throw new Error(code);
    return reply;
  }

  configure(document) {
    const config = configSchema.parse(document);
    return this.ask(({ liveConfig }) => liveConfig.replace({ config, author: 'admin' }));
  }

  totals(queue = 'SMALL') {
    return this.ask(({ stores }) => queueStatus(stores, queue));
  }

  records() {
    return this.world.table.items().filter(({ pk }) => pk.startsWith('job#'));
  }

  gateway(options = {}) {
    return new VirtualGateway(this.world, this.world.random.id(), options);
  }

  /** Runs one query to its end, or until it is told to stop. With `alone`, it is a plain caller's. */
  async query(gateway, runMs, { alone, ...options } = {}) {
    const askedAt = this.now();
    const granted = alone ? gateway.acquireAlone(options) : gateway.keeper.acquire(options);
    const lease = await granted.catch(({ code }) => void this.refusals.push(code));
    if (!lease) return undefined;
    const at = this.now();
    const run = { gateway, alone, options, lease, askedAt, at, waitMs: at - askedAt, runMs };
    this.runs.push(run);
    this.mostAtOnce = Math.max(this.mostAtOnce, ++this.running);
    await new Promise((resolve) => {
      gateway.clock.after(runMs, resolve);
      if (runMs > 1000) lease.signal.addEventListener('abort', resolve);
    });
    this.running--;
    run.endedAt = this.now();
    run.loss = runMs > 1000 ? lease.signal.reason?.code : undefined;
    await lease.release({ outcome: run.loss ? 'failed' : 'completed' });
    return run;
  }

  /** Callers who each ask again as soon as they are done. The result stops them. */
  closedLoop(gateway, callers, runMs, optionsOf = (_index) => ({})) {
    let isOver = false;
    const loops = Array.from({ length: callers }, async (_, index) => {
      while (!isOver) {
        const { thinkMs, ...options } = optionsOf(index);
        const ms = typeof runMs === 'function' ? runMs(this.runs.length) : runMs;
        if (!(await this.query(gateway, ms, options))) await this.sleep(100);
        if (thinkMs) await this.sleep(thinkMs);
      }
    });
    return () => {
      isOver = true;
      return Promise.all(loops);
    };
  }

  /** Queries that arrive at random, at this rate, for so long. */
  async openLoop(gateway, perSecond, forMs, runMs, options = {}) {
    const endsAt = this.now() + forMs;
    for (let at = this.now(), count = 0; ; count++) {
      at -= (Math.log(1 - this.world.random.fraction()) * 1000) / perSecond;
      if (Math.min(at, endsAt) - this.now() >= 1)
        await this.sleep(Math.min(at, endsAt) - this.now());
      if (at >= endsAt) return;
      void this.query(gateway, typeof runMs === 'function' ? runMs(count) : runMs, options);
    }
  }

  /** The figures of the queries that start while `work` goes on, or in so many ms. */
  async measure(work, limit) {
    const from = this.now();
    await (typeof work === 'number' ? this.sleep(work) : work);
    const to = this.now();
    const usedMs = this.runs.reduce(
      (sum, { at, runMs }) => sum + Math.max(Math.min(at + runMs, to) - Math.max(at, from), 0),
      0,
    );
    const runs = this.runs.filter(({ at }) => at >= from);
    return {
      runs,
      perSecond: (1000 * runs.length) / (to - from),
      slotUsePercent: (100 * usedMs) / (limit * (to - from)),
      /** By how much a query that started first had arrived after one that it passed, at worst. */
      worstOvertakeMs: runs.reduce(
        ({ latest, worst }, { askedAt }) => ({
          latest: Math.max(latest, askedAt),
          worst: Math.max(worst, latest - askedAt),
        }),
        { latest: 0, worst: 0 },
      ).worst,
      /** A quantile of the waits of all, or of some. */
      waitMs(fraction, includes = (_run) => true) {
        const waits = runs.filter(includes).map(({ waitMs }) => waitMs);
        return waits.sort((a, b) => a - b)[Math.floor((waits.length - 1) * fraction)];
      },
    };
  }
}
