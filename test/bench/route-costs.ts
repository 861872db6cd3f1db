import { setTimeout as delay } from 'node:timers/promises';
import { poolCalls } from '../pools/pool-calls.ts';
import { httpCaller } from '../support/http-caller.ts';
import { inTurn } from '../support/repeat.ts';
import { startStoreProxy } from '../support/store-proxy.ts';
import { bodyOf, secret, startStore, withStillServer } from './rig.ts';
import { writeUnits } from './store-meter.ts';

/** Long enough for all the requests that a server sends together to arrive. */
const replyDelayMs = 40;

/** What one call of each route asks of the table, on a warm server. S3 requests are not counted. */
export function routeCosts() {
  const queues = { free: { limit: 100, direct: true }, full: { limit: 1, direct: true } };
  return withCountedServer(queues, async (server) => {
    const figures = {};
    const count = async (name, call) => {
      const { result, cost } = await server.costOf(call);
      figures[name] = cost;
      return result && bodyOf(result);
    };
    for (const calls of [leaseCalls, controlCalls, engineCalls]) await calls(server, count);
    await count('cleanup', async () => void (await server.cleanUp()));
    return figures;
  });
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
  const configPaths = ['config', 'config/versions', 'config/versions/1'];
  for (const path of ['health', 'whoami', 'jobs', 'jobs/job', ...queuePaths, ...configPaths]) {
    await count(`GET /v1/${path}`, () => admin.get(`/v1/${path}`));
  }
  await count('explain', () => admin.post('/v1/routing/explain', { cost: 1 }));
  await count('pause', () => admin.post('/v1/queues/free/pause', {}));
  await count('resume', () => admin.post('/v1/queues/free/resume', {}));
  const { body: config, headers } = await admin.get('/v1/config');
  config.queues.free.limit++;
  await count('PUT /v1/config, one limit', () =>
    admin.put('/v1/config', config, { 'if-match': headers.etag }),
  );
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
  await count('drain engine', () => pool.drain(launch));
  await count('engine stopped', () => pool.stopped(launch));
}

/**
 * A gate is full when waiters no longer fit in it. These gates are new: an entry grows by a byte
 * with each hundredfold of the queries that its gate has seen.
 */
export function gateSizes() {
  const queues = { 10: { limit: 10, direct: true }, 100: { limit: 100, direct: true } };
  return withCountedServer(queues, async ({ allocate, store, clock }) => {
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

async function withCountedServer(queues, work) {
  const store = await startStore();
  const proxy = await startStoreProxy(store.url);
  const { intercept: passOn } = proxy;

  /** A request is one round trip further on than the furthest that was answered before it came. */
  async function costOf(call) {
    let roundTrips = 0;
    proxy.intercept = async (_request, forward) => {
      const trip = roundTrips + 1;
      const [reply] = await Promise.all([forward(), delay(replyDelayMs)]);
      roundTrips = Math.max(roundTrips, trip);
      return reply;
    };
    await store.readMeter();
    const result = await call();
    const { largestGateBytes, ...cost } = await store.readMeter();
    proxy.intercept = passOn;
    return { result, cost: { roundTrips, ...cost } };
  }

  try {
    return await withStillServer({ dynamodbEndpoint: proxy.url, config: { queues } }, (server) => {
      const admin = httpCaller(server.url, { secret, user: 'admin', groups: ['sluice-admins'] });
      const allocate = (queue, fields) =>
        admin.post('/v1/leases', { queue, waitSeconds: 0, ...fields });
      return work({ ...server, store, admin, allocate, costOf });
    });
  } finally {
    await proxy.stop();
    store.stop();
  }
}
