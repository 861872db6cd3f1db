import { ConfigSource } from '../../shared/config/config-source.ts';
import { Problem } from '../../shared/core/problem.ts';
import { settingsSchema } from '../../shared/platform/settings.ts';
import { MemoryTable } from './memory-table.ts';
import { seededRandom } from './seeded-random.ts';
import { VirtualTime } from './virtual-time.ts';

const defaultSettings = settingsSchema.parse({ tableName: 'simulated', bucketName: 'simulated' });
const storeCalls = ['get', 'getMany', 'put', 'update', 'delete', 'query'];
const ignore = () => {};

/** Something that must always hold did not. */
export class Violation extends Error {}

/**
 * Servers, a table and the network between them, in virtual time. All chance comes from the seed.
 *
 * While `faultRate` is above 0, that share of store calls and of callers' requests goes wrong.
 */
export class World {
  faultRate = 0;
  /** The longest that a message to or from the table takes, when nothing goes wrong. */
  maxHopMs = 6;
  /** How far ahead the fastest clock is, of any server so far. */
  greatestSkewMs = 0;
  counts = { storeCalls: 0, faults: 0, crashes: 0, grants: 0 };
  time = new VirtualTime();
  /** Called with the key of each write that reaches the table, and the item that was there. */
  afterWrite = (_key, _old) => {};
  #servers = [];
  #fail;

  /** `waive` is for `MemoryTable`, and `trace` gets a line for each thing that happens. */
  constructor(seed, { waive = undefined, trace = undefined } = {}) {
    this.random = seededRandom(seed);
    this.table = new MemoryTable(waive);
    this.startedAt = this.time.now();
    this.trace = trace && ((...what) => trace(this.time.now() - this.startedAt, ...what));
    this.failure = new Promise((_, reject) => {
      this.#fail = reject;
    });
    this.failure.catch(ignore);
  }

  /** Runs `work` in virtual time. Any violation, or any error that is no `Problem`, ends it. */
  run(work, withinMs) {
    return this.time.run(Promise.race([this.failure, work]), withinMs);
  }

  check(holds, describe) {
    if (!holds)
      this.#fail(new Violation(`at ${this.time.now() - this.startedAt} ms: ${describe()}`));
  }

  /** `createServices(platform, config)` makes what one server process runs. */
  startServers(count, createServices, { maxSkewMs = 0, settings = {} } = {}) {
    const start = (index) => {
      const server = {
        name: `server-${index}`,
        isUp: true,
        calls: new Set(),
        restart: () => start(index),
      };
      const skewMs = this.random.pick([0, maxSkewMs, this.random.between(0, maxSkewMs)]);
      this.greatestSkewMs = Math.max(this.greatestSkewMs, skewMs);
      const platform = {
        table: Object.fromEntries(
          storeCalls.map((call) => [call, (...input) => this.#storeCall(server, call, input)]),
        ),
        clock: {
          now: () => this.time.now() + skewMs,
          after: (ms, callback) => this.time.after(ms, () => server.isUp && callback()),
        },
        random: this.random,
        log: { info: ignore, warn: ignore, error: ignore },
        metrics: { record: ignore },
        settings: { ...defaultSettings, ...settings },
      };
      server.services = createServices(platform, new ConfigSource(platform));
      this.#servers[index] = server;
    };
    for (let index = 0; index < count; index++) start(index);
  }

  /** Kills a server wherever it is, and starts another. Writes that it has sent may still land. */
  crashServer() {
    const server = this.random.pick(this.#servers);
    this.trace?.(server.name, 'crashes');
    this.counts.crashes++;
    server.isUp = false;
    for (const lose of server.calls) lose();
    server.restart();
  }

  /**
   * Sends a caller's request to some server. The answer is `{ reply }`, or `{ code }` for a problem,
   * with `unavailable` for any answer that was lost. Either has `sentAt`. A request may arrive twice.
   */
  request(handle, label = '') {
    const sentAt = this.time.now();
    const fault = this.#fault(['lost request', 'lost reply', 'repeat', 'delay']);
    return new Promise((resolve) => {
      const answer = (result) =>
        this.time.after(this.random.between(1, 5), () => {
          this.trace?.(label, 'is told', result);
          resolve({ ...result, sentAt });
        });
      const lost = () => answer({ code: 'unavailable' });
      if (fault === 'lost request') return lost();
      if (fault === 'repeat') this.#deliver(this.#longMs(), handle, ignore, `${label} (repeat)`);
      const delayMs = fault === 'delay' ? this.#longMs() : this.random.between(1, 5);
      this.#deliver(delayMs, handle, fault === 'lost reply' ? lost : answer, label);
    });
  }

  /** Sends a request until it gets an answer. */
  async insist(handle, label = '') {
    for (;;) {
      const answer = await this.request(handle, label);
      if (answer.code !== 'unavailable') return answer;
      await this.time.sleep(this.random.between(10, 300));
    }
  }

  #deliver(delayMs, handle, answer, label) {
    this.time.after(delayMs, async () => {
      const server = this.random.pick(this.#servers);
      const lose = () => answer({ code: 'unavailable' });
      this.trace?.(label, 'reaches', server.name);
      server.calls.add(lose);
      try {
        answer({ reply: await handle(server.services) });
      } catch (error) {
        if (error instanceof Problem) answer({ code: error.code });
        else this.#fail(error);
      }
      server.calls.delete(lose);
    });
  }

  #storeCall(server, call, input) {
    if (call === 'getMany' && input[0].length === 0) return Promise.resolve([]);
    this.counts.storeCalls++;
    const fault = this.#fault([
      'fails before',
      'fails after',
      'stalls',
      'slow reply',
      'lands twice',
      'lands late',
    ]);
    const hopMs = () => this.random.between(1, this.random.pick([6, this.maxHopMs]));
    const apply = () => {
      try {
        const isWrite = !['get', 'getMany', 'query'].includes(call);
        const old = isWrite ? this.table.peek(input[0]) : undefined;
        const result = this.table[call](...input);
        this.trace?.(server.name, call, fault ?? '', input, result);
        if (isWrite) this.afterWrite(input[0], old);
        return result;
      } catch (error) {
        return this.#fail(error);
      }
    };
    return new Promise((resolve, reject) => {
      const later = (ms, step) => this.time.after(ms, () => server.isUp && step());
      const refuse = () => later(hopMs(), () => reject(new Problem('unavailable', fault)));
      if (fault === 'lands late') this.time.after(this.#longMs(), apply);
      if (fault === 'fails before' || fault === 'lands late') return refuse();
      if (fault === 'lands twice') this.time.after(0, apply);
      const isSlow = fault === 'stalls' || (fault === 'lands twice' && this.random.chance(0.5));
      this.time.after(isSlow ? this.#longMs() : hopMs(), () => {
        const result = apply();
        if (fault === 'fails after') refuse();
        else later(fault === 'slow reply' ? this.#longMs() : hopMs(), () => resolve(result));
      });
    });
  }

  #fault(kinds) {
    if (this.faultRate === 0 || !this.random.chance(this.faultRate)) return undefined;
    this.counts.faults++;
    return this.random.pick(kinds);
  }

  /** From a little longer than a round trip to longer than a short lease. */
  #longMs() {
    return this.random.between(10, this.random.pick([60, 600, 3000, 7000]));
  }
}
