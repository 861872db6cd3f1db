import { NotAdmittedError, UnavailableError } from '../../clients/sdk/errors.ts';
import { SlotKeeper } from '../../clients/sdk/kept/slot-keeper.ts';
import { requestOf } from '../../clients/sdk/leases/lease.ts';
import { gatewayTag } from '../../shared/admission/kept/slot-key.ts';
import { leaseRoutes } from '../../shared/api/lease-routes.ts';

const service = { user: 'gateway', groups: [], role: 'service' };

/**
 * A process that runs the SDK's own `SlotKeeper` in a `World`. It can stall, die or be cut off.
 * `tamper(request, send)` stands between it and the network.
 */
export class VirtualGateway {
  isDead = false;
  /** What its slots' keys begin with, once it has called. */
  tag;
  /** Its calls of `sync`, and those of the queries that got a lease of their own. */
  calls = { sync: 0, alone: 0 };
  /** The batches of the query log that reached a server, by id. */
  batches = new Map();
  warnings = [];
  #world;
  #stalledUntil = 0;
  #cutOffUntil = 0;

  constructor(world, name, { tamper = (request, send) => send(request), ...options } = {}) {
    const { time, random } = world;
    const origin = time.now() - random.between(0, 100_000);
    this.#world = world;
    this.name = name;
    this.clock = { now: () => time.now() - origin, after: (ms, step) => this.#after(ms, step) };
    const surroundings = {
      clock: this.clock,
      newId: random.id,
      sync: (request) => tamper(request, (sent) => this.#sync(sent)),
      acquireAlone: options.acquireAlone ?? ((request) => this.acquireAlone(request)),
      warn: (message) => this.warnings.push(message),
      holder: name,
      retryForMs: options.retryForMs ?? 10_000,
    };
    this.died = new Promise((resolve) => {
      this.die = () => {
        this.isDead = true;
        resolve();
      };
    });
    this.keeper = new SlotKeeper(surroundings, options);
  }

  get isAwake() {
    return !this.isDead && this.#world.time.now() >= this.#stalledUntil;
  }

  /** Nothing runs in the process until this much later, and then what is overdue runs in any order. */
  stall(ms) {
    this.#stalledUntil = Math.max(this.#stalledUntil, this.#world.time.now() + ms);
  }

  get isCutOff() {
    return this.#world.time.now() < this.#cutOffUntil;
  }

  cutOff(ms) {
    this.#cutOffUntil = this.#world.time.now() + ms;
  }

  sleep(ms) {
    return new Promise((resolve) => this.#after(ms, resolve));
  }

  /** A lease of its own, by long polls. It does only what the replies tell it to. */
  async acquireAlone(options) {
    const { time } = this.#world;
    const request = leaseRoutes.allocate.body.parse({
      jobId: this.#world.random.id(),
      ...requestOf(options),
    });
    const call = async (method, ...input) => {
      for (;;) {
        this.calls.alone++;
        const answer = await this.#request(
          ({ leases }) => leases[method](service, ...input),
          25_000,
        );
        if (answer.code !== 'unavailable') return answer;
        if (this.isCutOff) throw new UnavailableError('unavailable', 'It is cut off.');
        await this.sleep(200);
      }
    };
    const until = ({ sentAt, reply }) => sentAt + reply.heldMs + reply.expiresInMs;
    let answer = await call('allocate', request);
    const { leaseId, jobId, queue } = answer.reply ?? {};
    while (answer.reply && (answer.reply.state === 'queued' || until(answer) <= time.now())) {
      await this.sleep(answer.reply.retryAfterMs ?? 0);
      answer = await call('renew', leaseId, request.waitSeconds);
    }
    if (answer.code) throw new NotAdmittedError(answer.code, 'It was refused.');

    const work = new AbortController();
    let expiresAt = until(answer);
    let cancelRenewal;
    const renewLater = () => {
      cancelRenewal = this.#after((expiresAt - time.now()) * 0.6, async () => {
        const renewal = await call('renew', leaseId, 0).catch(() => ({}));
        if (renewal.reply?.state !== 'granted' || work.signal.aborted) return work.abort();
        expiresAt = Math.max(expiresAt, until(renewal));
        renewLater();
      });
    };
    renewLater();
    return {
      ...{ leaseId, jobId, queue, isAlone: true, signal: work.signal },
      expiresInMs: () => Math.max(expiresAt - time.now(), 0),
      release() {
        cancelRenewal();
        work.abort();
        return call('release', leaseId, { outcome: 'completed' }).catch(() => {});
      },
    };
  }

  async #sync(request) {
    this.calls.sync++;
    this.tag ??= gatewayTag(service, request.gateway);
    const parse = (job) => ({ ...job, request: leaseRoutes.allocate.body.parse(job.request) });
    const { log, ...rest } = { ...request, jobs: request.jobs?.map(parse) ?? [] };
    const { reply, code } = await this.#request(({ keptSlots }) => {
      if (log) this.batches.set(log.id, log);
      return keptSlots.sync(service, rest);
    }, 5000);
    if (code) throw new UnavailableError(code, 'Cannot reach Sluice.');
    return reply;
  }

  #request(handle, timeoutMs) {
    return new Promise((resolve) => {
      const unavailable = () => resolve({ code: 'unavailable' });
      if (this.isCutOff) return void this.#after(10, unavailable);
      const cancelTimeout = this.#after(timeoutMs, unavailable);
      this.#world.request(handle, this.name).then((answer) => {
        cancelTimeout();
        this.#whenAwake(() => resolve(answer));
      });
    });
  }

  #after(ms, step) {
    let isCanceled = false;
    const cancel = this.#world.time.after(ms, () => this.#whenAwake(() => isCanceled || step()));
    return () => {
      isCanceled = true;
      cancel();
    };
  }

  #whenAwake(step) {
    const { time, random } = this.#world;
    if (this.isAwake) step();
    else if (!this.isDead) {
      const leftMs = this.#stalledUntil - time.now() + random.between(0, 2);
      time.after(leftMs, () => this.#whenAwake(step));
    }
  }
}
