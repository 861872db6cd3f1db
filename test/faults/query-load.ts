import { setTimeout as delay } from 'node:timers/promises';
import { entryKey } from '../../shared/admission/gate/entry-key.ts';
import { formatLeaseId, ownerDigest } from '../../shared/jobs/lease-id.ts';
import { everyPage } from '../support/every-page.ts';

/** The waiters of one are in its gate. Those of the other hold tickets, since it has a policy. */
export const queues = {
  plain: { limit: 5, direct: true },
  capped: { limit: 3, direct: true, perUserLimit: 1 },
};

const ttlSeconds = 10;
const service = ['auditor', 'sluice-services'];

/** Queries that queue, run and end, judged by what their callers are told. */
export class QueryLoad {
  counts = { grants: 0, leasesExpired: 0 };
  /** The keys of entries that were in a gate after their release had been acknowledged. */
  staleEntries = new Set();
  #releasedAt = new Map();
  #keysInGates = new Set();
  #holders = new Set();
  /** For each job whose lease was acknowledged: whether it ran to its end within its promise. */
  #jobs = new Map();
  #jobCount = 0;
  #run;

  constructor(run) {
    this.#run = run;
  }

  onTableReply = ({ body }, sentAt) => {
    if (!body.includes('"gate#')) return;
    const { Attributes, Item = Attributes } = JSON.parse(body);
    for (const key of Object.keys(Item?.entries?.M ?? {})) {
      this.#keysInGates.add(key);
      if (this.#releasedAt.get(key) < sentAt) this.staleEntries.add(key);
    }
  };

  async runQuery(user, queue) {
    const { cluster, random, check } = this.#run;
    const jobId = `query-${this.#jobCount++}`;
    const ref = { queue, owner: ownerDigest(user), attempt: 0, jobId };
    const path = `/v1/leases/${formatLeaseId(ref)}`;
    const post = (to, body) => cluster.insist([user], 'POST', to, body);
    const query = { jobId, user, queue, until: 0 };

    let reply = await post('/v1/leases', { jobId, queue, ttlSeconds, waitSeconds: 3 });
    for (let renewals = random.pick([0, 0, 0, 1]); reply.status < 300; ) {
      this.#jobs.set(jobId, false);
      const { state, heldMs, expiresInMs, retryAfterMs } = reply.body;
      if (state === 'granted') this.#granted(query, reply.sentAt + heldMs + expiresInMs);
      await delay(state === 'granted' ? random.between(20, 200) : retryAfterMs);
      if (state === 'granted' && renewals-- === 0) break;
      reply = await post(`${path}/renew`, { waitSeconds: 3 });
    }
    if (reply.status >= 300) {
      this.counts.leasesExpired++;
      const isFair = reply.body.code === 'lease-expired' && performance.now() >= query.until;
      check(isFair, `${jobId} was told ${reply.text}`);
    }

    this.#holders.delete(query);
    const released = await post(`${path}/release`, { outcome: 'completed' });
    check(released.status === 200, `the release of ${jobId} was told ${released.text}`);
    this.#releasedAt.set(entryKey(ref), performance.now());
    if (performance.now() < query.until) this.#jobs.set(jobId, true);
  }

  /** Once all is calm: every job is in the history as it ended, and every slot can be had. */
  async audit() {
    const { cluster, check } = this.#run;
    const canSeeStale = [...this.#releasedAt.keys()].some((key) => this.#keysInGates.has(key));
    check(canSeeStale, 'no entry was recognised in a gate, so no stale one could be');
    const auditor = { get: (path) => cluster.insist(service, 'GET', path) };
    const listed = (await everyPage(auditor, '/v1/jobs?limit=500')).flatMap(({ jobs }) => jobs);
    const states = new Map(listed.map(({ jobId, state }) => [jobId, state]));
    for (const [jobId, isCompleted] of this.#jobs) {
      const state = states.get(jobId);
      const hasEnded = ![undefined, 'queued', 'running'].includes(state);
      check(isCompleted ? state === 'completed' : hasEnded, `the record of ${jobId} says ${state}`);
    }
    await Promise.all(Object.keys(queues).map((queue) => this.#fill(queue)));
  }

  /** A stale entry may hold a slot until it expires, so each of these may have to wait that long. */
  async #fill(queue) {
    const { cluster, check } = this.#run;
    const { limit } = queues[queue];
    for (let taken = 0; taken <= limit; taken++) {
      const request = { queue, ttlSeconds: 600, waitSeconds: taken < limit ? 25 : 0 };
      const { status } = await cluster.insist([`last-${taken}`], 'POST', '/v1/leases', request);
      check(status === (taken < limit ? 200 : 202), `with ${taken} in ${queue}, one got ${status}`);
    }
  }

  #granted(query, until) {
    if (!this.#holders.has(query)) this.counts.grants++;
    query.until = Math.max(query.until, until);
    this.#holders.add(query);
    const { limit, perUserLimit = limit } = queues[query.queue];
    const now = performance.now();
    const running = [...this.#holders].filter(
      (one) => one.queue === query.queue && one.until > now,
    );
    const own = running.filter(({ user }) => user === query.user);
    this.#run.check(
      running.length <= limit && own.length <= perUserLimit,
      `${running.map(({ jobId }) => jobId)} run at once in ${query.queue}`,
    );
  }
}
