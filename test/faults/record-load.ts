import { attemptPath, profile, report, thread } from '../profiles/fixtures.ts';
import { queues } from './query-load.ts';

const admin = ['admin', 'sluice-admins'];

/** Profile parts and versions of the configuration. All that was acknowledged must be there later. */
export class RecordLoad {
  counts = { profileParts: 0, configVersions: 0 };
  #profiledJobs = [];
  #thresholds = new Map();
  #run;

  constructor(run) {
    this.#run = run;
  }

  /** The parts race each other, and a profile that is read meanwhile may be cached. */
  async sendProfile() {
    const { cluster, check } = this.#run;
    const jobId = `profiled-${this.#profiledJobs.length}`;
    const path = `${attemptPath(jobId)}/profile`;
    const parts = {
      planning: { state: 1 },
      'executors/n0': report(0, [[0, thread(0)]]),
      'executors/n1': report(1, [[0, thread(1)]]),
      tail: profile([], { query: jobId }),
    };
    const send = async ([part, body]) => {
      const { status, text } = await cluster.insist(['ann'], 'PUT', `${path}/${part}`, body);
      check(status === 200, `${part} of ${jobId} was told ${text}`);
      this.counts.profileParts++;
      if (part === 'tail') await cluster.insist(['ann'], 'GET', path);
    };
    await Promise.all(Object.entries(parts).map(send));
    this.#profiledJobs.push(jobId);
  }

  /** Each version also changes the queues in a way that their gates must follow. */
  async changeConfig() {
    const { cluster, random, check } = this.#run;
    const { etag } = (await cluster.insist(admin, 'GET', '/v1/config')).headers;
    const costThreshold = random.between(1, 1e9);
    const plain = { ...queues.plain, lookahead: random.pick([undefined, 2]) };
    const document = { costThreshold, queues: { ...queues, plain } };
    const reply = await cluster.insist(admin, 'PUT', '/v1/config', document, { 'if-match': etag });
    // A repeat finds the version that its own first try has made.
    if (reply.status === 412) return;
    check(reply.status === 200, `a change was told ${reply.text}`);
    this.counts.configVersions++;
    this.#thresholds.set(reply.body.version, costThreshold);
  }

  async audit() {
    const { cluster, check } = this.#run;
    const get = async (path) => (await cluster.insist(admin, 'GET', path)).body;
    for (const jobId of this.#profiledJobs) {
      const { query, totalFragments } = await get(`${attemptPath(jobId)}/profile`);
      check(query === jobId && totalFragments === 2, `the profile of ${jobId} lacks a part`);
    }
    check(this.#thresholds.size === this.counts.configVersions, 'two changes got one version');
    for (const [version, costThreshold] of this.#thresholds) {
      const { config } = await get(`/v1/config/versions/${version}`);
      check(config?.costThreshold === costThreshold, `version ${version} is not what was sent`);
    }
  }
}
