import { matchRoute } from '../../infra/local/match-route.ts';
import { routes } from '../../shared/api/routes.ts';
import { validRequests } from '../api/valid-requests.ts';
import { syncRequest } from '../kept/sync-request.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, profile, report, thread } from '../profiles/fixtures.ts';
import { httpCaller } from '../support/http-caller.ts';
import { inTurn } from '../support/repeat.ts';
import { withCountedServer } from './counted-server.ts';
import { bodyOf, secret } from './rig.ts';
import { writeUnits } from './store-meter.ts';

/** What one call of each route asks of the stores, on a warm server. It fails if a route is left out. */
export function routeCosts() {
  const queues = { free: { limit: 100, direct: true }, full: { limit: 1, direct: true } };
  return withCountedServer({ queues }, async (server) => {
    const figures = {};
    const uncounted = new Map(Object.entries(routes).map(([name, route]) => [route, name]));
    let lastRoute;
    const callers = adminOf(server, ({ method, path }) => {
      lastRoute = matchRoute(method, path).route;
    });
    const count = async (name, call) => {
      const { result, cost } = await server.costOf(call);
      figures[name] = cost;
      uncounted.delete(lastRoute);
      return result && bodyOf(result);
    };
    for (const calls of [leaseCalls, controlCalls, engineCalls, jobCalls]) {
      await calls({ ...server, ...callers }, count);
    }
    await count('cleanup', async () => void (await server.cleanUp()));
    if (uncounted.size > 0) throw new Error(`Not counted: ${[...uncounted.values()].join(', ')}`);
    return figures;
  });
}

function adminOf({ url }, onReply) {
  const admin = httpCaller(url, { secret, user: 'admin', groups: ['sluice-admins'] }, onReply);
  const allocate = (queue, fields) =>
    admin.post('/v1/leases', { queue, waitSeconds: 0, ...fields });
  return { admin, allocate };
}

const leasePath = ({ leaseId }, action = '') => `/v1/leases/${leaseId}${action}`;

async function leaseCalls({ admin, allocate, clock, refreshConfig }, count) {
  const renew = (lease) => admin.post(leasePath(lease, '/renew'), { waitSeconds: 0 });
  const release = (lease) => admin.post(leasePath(lease, '/release'), { outcome: 'completed' });
  const fill = (queue, leases) => inTurn(leases, async () => bodyOf(await allocate(queue)));
  const held = await fill('free', 10);
  const leaseIds = held.map(({ leaseId }) => leaseId);

  const lease = await count('allocate, free slot', () => allocate('free', { jobId: 'job' }));
  await count('allocate, repeated', () => allocate('free', { jobId: 'job' }));
  await count('renew, over half its life left', () => renew(lease));
  clock.advance(16_000);
  await refreshConfig();
  await count('renew', () => renew(lease));
  await count('renew 10', () => admin.post('/v1/leases/renew', { leaseIds }));
  await count('get lease', () => admin.get(leasePath(lease)));
  await count('release', () => release(lease));
  await count('release, repeated', () => release(lease));
  await count('delete lease', () => admin.delete(leasePath(held[0])));
  await count('cancel', () => admin.post(leasePath(held[3], '/cancel'), {}));
  await count('sync, with a slot, a job and a log', () =>
    admin.post('/v1/sync', syncRequest('free')),
  );
  await count('revoke', () => admin.post(leasePath(held[1], '/revoke'), {}));
  await count('revoke by force', () => admin.post(leasePath(held[2], '/revoke'), { force: true }));

  const [holder] = await fill('full', 1);
  const next = await count('allocate, waits in the gate', () => allocate('full'));
  await fill('full', 20);
  const last = await count('allocate, waits with a ticket', () => allocate('full'));
  await count('renew, waits in the gate', () => renew(next));
  await count('renew, waits with a ticket', () => renew(last));
  await count('release, others wait', () => release(holder));
  await count('renew, learns of its grant', () => renew(next));
  await count('cancel a ticket', () => release(last));
}

async function controlCalls({ admin }, count) {
  const queuePaths = ['queues', 'queues/full', 'queues/full/leases'];
  const configPaths = [
    'config',
    'config/versions',
    'config/versions/1',
    'config/queues/free/limits',
  ];
  const jobPaths = ['jobs', 'jobs/job', 'usage', 'queries'];
  for (const path of ['health', 'whoami', ...jobPaths, ...queuePaths, ...configPaths]) {
    await count(`GET /v1/${path}`, () => admin.get(`/v1/${path}`));
  }
  await count('explain', () => admin.post('/v1/routing/explain', { cost: 1 }));
  await count('pause', () => admin.post('/v1/queues/free/pause', {}));
  await count('resume', () => admin.post('/v1/queues/free/resume', {}));
  await count('pause, 21 wait', () => admin.post('/v1/queues/full/pause', {}));
  await count('resume, 21 wait', () => admin.post('/v1/queues/full/resume', {}));
  const { body: config, headers } = await admin.get('/v1/config');
  config.queues.free.limit++;
  await count('PUT /v1/config, one limit', () =>
    admin.put('/v1/config', config, { 'if-match': headers.etag }),
  );
  const changes = [{ path: 'queues.free.limit', from: 101, to: 102 }];
  await count('change a limit', () => admin.post('/v1/config/queues/free/limits', { changes }));
}

async function engineCalls({ admin }, count) {
  const pool = poolCalls(admin);
  const launch = await count('acquire, launches', () => pool.tryAcquire());
  await count('register engine', () => pool.register(launch));
  const session = await count('acquire, live engine', () => pool.tryAcquire());
  await count('engine heartbeat', () => pool.heartbeat(launch));
  await count('renew session', () => pool.renew(session));
  await count('end session', () => pool.end(session));
  await count('GET /v1/engines', () => admin.get('/v1/engines'));
  await count('get engine', () => pool.get(launch));
  await count('drain engine', () => pool.drain(launch));
  await count('engine stopped', () => pool.stopped(launch));
  const successor = await pool.start();
  await count('engine unreachable', () => pool.unreachable(successor, {}));
}

async function jobCalls({ admin }, count) {
  const path = attemptPath('job');
  const put = (part, body) => admin.put(`${path}/profile/${part}`, body);
  await count('put planning part', () => put('planning', { state: 1 }));
  await count('put executor part', () => put('executors/n0', report(0, [[0, thread(0)]])));
  await count('get profile, of 2 parts', () => admin.get(`${path}/profile`));
  await count('put tail part', () => put('tail', profile()));
  await count('get profile, ended', () => admin.get(`${path}/profile`));
  await count('get profile, cached', () => admin.get(`${path}/profile`));
  await count('get diagnosis', () => admin.get(`${path}/diagnosis`));
  await count('get outline', () => admin.get(`${path}/outline`));
  await count('Trino event', () =>
    admin.post('/v1/events/trino', validRequests.postTrinoEvent().body),
  );
  const records = [{ timestamp: Date.now(), message: 'Query started' }];
  await count('append logs', () => admin.post(`${path}/logs`, { records }));
  const bundles = '/v1/jobs/job/support-bundle';
  const { bundleId } = await count('create bundle', () => admin.post(bundles, {}));
  await count('get bundle', () => admin.get(`${bundles}/${bundleId}`));

  const putWhole = (jobId, query, body) =>
    admin.put(`${attemptPath(jobId)}/profile/full${query}`, body);
  await count('put full profile, new job', () => putWhole('whole', '', profile()));
  const upload = await count('create upload', () => admin.post(`${attemptPath('large')}/uploads`));
  await fetch(upload.url, { method: 'PUT', body: JSON.stringify(profile()) });
  await count('put full profile, uploaded', () =>
    putWhole('large', `?uploadId=${upload.uploadId}`),
  );
}

/**
 * A gate is full when waiters no longer fit in it. These gates are new: an entry grows by a byte
 * with each hundredfold of the queries that its gate has seen.
 */
export function gateSizes() {
  const queues = { 10: { limit: 10, direct: true }, 100: { limit: 100, direct: true } };
  return withCountedServer({ queues }, async ({ url, store, clock }) => {
    const { allocate } = adminOf({ url });
    const figures = {};
    for (const [queue, { limit }] of Object.entries(queues)) {
      const bytesAfter = async (leases) => {
        // Expiries that differ take as many digits as real ones do.
        await inTurn(leases, () =>
          allocate(queue)
            .then(bodyOf)
            .finally(() => clock.advance(1)),
        );
        return (await store.readMeter()).largestGateBytes;
      };
      const [one, allHeld, full] = await inTurn(3, (i) => bytesAfter([1, limit - 1, 60][i]));
      figures[`limit ${limit}`] = {
        bytesPerEntry: (allHeld - one) / (limit - 1),
        bytesWithAllSlotsHeld: allHeld,
        bytesWhenFull: full,
        writeUnitsWhenFull: writeUnits(full),
      };
    }
    return figures;
  });
}
