import { randomUUID } from 'node:crypto';
import { routes } from '../../shared/api/routes.ts';
import { syncRequest } from '../kept/sync-request.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, operator, profile, report, thread } from '../profiles/fixtures.ts';

const scan = () => thread(0, [operator(0, 'FILTER', { metric: [{ metricId: 1, longValue: 7 }] })]);
const wholeProfile = () => profile([[scan()]], { plan: '00-00  Filter(condition=[=($1, 5)])' });

export const richConfig = {
  costThreshold: 1000,
  slowSeconds: 7.5,
  queues: {
    SMALL: { limit: 50, queueTimeoutSeconds: 60, memoryLimitBytes: 1e9, direct: true },
    etl: { limit: 9, direct: ['team'], maxQueued: 5, maxRunSeconds: 60, perUserLimit: 5 },
    trial: { limit: 5, enforce: false, lookahead: 2, fairShare: true },
  },
  capacities: { warehouse: { limit: 40, shares: { etl: 3, LARGE: 1 } } },
  rules: [
    { name: 'nightly', when: { group: ['team'], tag: 'nightly' }, queue: 'etl', priority: 5 },
    { name: 'runaway', when: { minCost: 1e300, user: 'mallory' }, reject: 'Ask first' },
    {
      name: 'bots',
      when: { source: { pattern: 'bot-.*' }, allTags: ['a'], maxExpectedSeconds: 1 },
      priority: 2,
    },
    { name: 'day', when: { days: 'mon', hours: '09:00-17:00', timeZone: 'UTC' }, priority: 1 },
  ],
  pools: { size: 2, name: 'pool', launchTimeoutSeconds: 180, users: { tom: { size: 3 } } },
};

const leaseRequest = () => ({
  jobId: randomUUID(),
  attempt: 0,
  cost: 10,
  holder: 'host:1',
  queryType: 'JDBC',
  expectedSeconds: 2.5,
  source: 'dbt',
  tag: 'nightly',
  tags: ['finance'],
  label: 'report',
  engine: 'main',
  sql: 'SELECT 1',
  externalId: 'run-1',
  metadata: { team: { name: 'data', size: 3 } },
  maxMemoryBytes: 1e6,
  ttlSeconds: 300,
  waitSeconds: 0,
  queueTimeoutSeconds: 60,
});

async function lease(owner) {
  const { leaseId, jobId } = bodyOf(await owner.post('/v1/leases', leaseRequest()));
  return { leaseId, jobId };
}

async function job(owner) {
  const jobId = randomUUID();
  bodyOf(await owner.put(`${attemptPath(jobId)}/profile/planning`, wholeProfile()));
  return { jobId, attempt: 0 };
}

const onLease = (body) => async (owner) => ({ params: await lease(owner), body });
const onJob = (request) => async (owner) => ({ params: await job(owner), ...request });
const onQueue = (request) => () => ({ params: { name: 'trial' }, ...request });
const onPart = (body) => onJob({ query: { sequence: 1, final: true }, body });

const onEngine =
  (step, request = (_engineToken) => ({})) =>
  async (owner) => {
    const launch = await poolCalls(owner)[step]({ subdomain: randomUUID() });
    const { engineId, sessionId, engineToken } = launch;
    return { params: { engineId, sessionId }, ...request(engineToken) };
  };

/**
 * For each route, a request that is right in every way, with most optional fields filled in. What it
 * refers to is made anew, and belongs to `owner`. It assumes `richConfig`.
 */
export const validRequests = {
  health: () => ({}),
  whoami: () => ({}),

  allocate: () => ({ body: leaseRequest() }),
  explain: () => ({ body: { plan: { operators: [{ cost: 1 }, { cost: 2 }] }, queue: 'SMALL' } }),
  renew: onLease({ waitSeconds: 0 }),
  renewMany: async (owner) => ({
    body: { leaseIds: [(await lease(owner)).leaseId], waitSeconds: 0 },
  }),
  release: onLease({ outcome: 'failed', error: 'Out of memory', runMs: 5 }),
  deleteLease: onLease(undefined),
  getLease: onLease(undefined),
  revoke: onLease({ reason: 'Runaway', force: true, ifWaiting: false }),
  cancel: onLease({ ifWaiting: false }),
  sync: () => ({ body: syncRequest() }),

  listQueues: () => ({}),
  getQueue: onQueue({}),
  listQueueLeases: async (owner) => {
    await lease(owner);
    return { params: { name: 'etl' }, query: { limit: 100 } };
  },
  getQueueLimits: onQueue({}),
  changeQueueLimits: onQueue({
    body: { changes: [{ path: 'queues.trial.limit', from: 5, to: 6 }] },
  }),
  pauseQueue: onQueue({ body: { reason: 'Upgrade' } }),
  resumeQueue: onQueue({ body: {} }),

  getConfig: () => ({}),
  putConfig: () => ({ query: { dryRun: false }, headers: { 'if-match': '*' }, body: richConfig }),
  listConfigVersions: () => ({ query: { limit: 5, cursor: 1 } }),
  getConfigVersion: () => ({ params: { version: 1 } }),

  acquireEngine: () => ({
    body: {
      shareLevel: 'GROUP',
      group: 'team',
      engineType: 'trino',
      poolSize: 2,
      poolName: randomUUID(),
      policy: 'POLLING',
      targetSessions: 2,
      sessionId: randomUUID(),
      launchedEngineId: 'none',
      waitSeconds: 0,
    },
  }),
  registerEngine: onEngine('acquire', (engineToken) => ({
    body: { engineToken, endpoint: 'thrift://engine:1', attributes: { version: '4' } },
  })),
  engineHeartbeat: onEngine('start', (engineToken) => ({ body: { engineToken } })),
  engineStopped: onEngine('acquire', (engineToken) => ({ body: { engineToken, error: 'No jar' } })),
  engineUnreachable: onEngine('start', () => ({ body: { sessionId: 's', error: 'Refused' } })),
  renewSession: onEngine('start', () => ({ body: {} })),
  endSession: onEngine('start'),
  listEngines: onEngine('start', () => ({ query: { state: 'ready', limit: 100 } })),
  getEngine: onEngine('start'),
  drainEngine: onEngine('start', () => ({ query: { force: false, ifLaunching: false } })),

  listJobs: onJob({ query: { since: '2020-01-01', until: '2999-01-01T00:00:00Z', limit: 5 } }),
  getJob: onJob({}),
  getUsage: () => ({
    query: {
      to: '2999-01-01',
      by: 'shape',
      sort: 'failed',
      step: '1d',
      briefRows: 1,
      queue: 'etl',
      limit: 5,
    },
  }),
  exportQueries: onJob({ query: { since: '2020-01-01', until: '2999-01-01', queue: 'etl' } }),
  putPlanningPart: onPart(wholeProfile()),
  putExecutorPart: async (owner) => ({
    params: { ...(await job(owner)), nodeId: 'node-0' },
    body: report(0, [[0, scan()]]),
  }),
  putTailPart: onPart(wholeProfile()),
  putFullProfile: onPart(wholeProfile()),
  postTrinoEvent: () => ({
    body: {
      metadata: { queryId: randomUUID(), queryState: 'FINISHED', query: 'SELECT 1' },
      context: { user: 'ann', resourceGroupId: ['global'] },
      statistics: { wallTime: 2, queuedTime: 1 },
      createTime: new Date().toISOString(),
    },
  }),
  createUpload: onJob({ body: { sizeBytes: 100 } }),
  getProfile: onJob({}),
  getDiagnosis: onJob({}),
  getOutline: onJob({}),
  appendLogs: onJob({
    body: {
      records: [{ timestamp: 1e12, level: 'WARN', message: 'Slow', host: 'a', thread: 'b' }],
    },
  }),
  createBundle: onJob({ body: { redaction: 'identifiers', submission: { first: 'Ann' } } }),
  async getBundle(owner) {
    const { jobId } = await job(owner);
    const { bundleId } = bodyOf(await owner.post(`/v1/jobs/${jobId}/support-bundle`));
    return { params: { jobId, bundleId } };
  },
};

/** `rawQuery` is added to the URL as it is. */
export function send(caller, name, { params, query = {}, rawQuery = '', headers, body }) {
  const { method, path } = routes[name];
  const filled = path.replaceAll(/\{(\w+)\}/g, (_, key) => params[key]?.raw ?? encode(params[key]));
  const pairs = Object.entries(query).map((pair) => pair.map(encode).join('='));
  const search = [...pairs, rawQuery].filter(Boolean).join('&');
  return caller.send(method, search ? `${filled}?${search}` : filled, body, headers);
}

function encode(value) {
  const text = typeof value === 'string' ? value : `${JSON.stringify(value)}`;
  return encodeURIComponent(text.toWellFormed());
}

function bodyOf({ status, body, text }) {
  if (status !== 200) throw new Error(`${status}: ${text}`);
  return body;
}
