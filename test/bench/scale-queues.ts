import pMap from 'p-map';

const holdersPerQueue = 5;
const holderTtlSeconds = 120;

export function configOf({ queues }, limit = holdersPerQueue) {
  const names = Array.from({ length: queues }, (_, index) => `q${index}`);
  return {
    queues: Object.fromEntries(names.map((name) => [name, { limit }])),
    rules: names.map((name) => ({ name, queue: name, when: { tag: name } })),
    // Engines outlive the leases, so that the cleanup of each can be timed alone.
    pools: { heartbeatTimeoutSeconds: 1000, sessionTtlSeconds: 1000, maxEnginesPerUser: 2000 },
  };
}

async function putConfig({ admin, send, time }, name, config, query = '') {
  const { etag } = (await admin.get('/v1/config')).headers;
  await time(name, () => send('PUT', `/v1/config${query}`, config, { 'if-match': etag }));
}

export async function configure(scene) {
  await putConfig(scene, 'PUT /v1/config, dry run', configOf(scene.size), '?dryRun=true');
  await putConfig(scene, 'PUT /v1/config, new queues', configOf(scene.size));
}

/** Every queue gets its holders. A minute later, when cleanup checks their records, one gets the waiters. */
export async function fillQueues({ send, size, clock }) {
  const allocate = (count, fieldsOf) =>
    pMap(
      Array(count).keys(),
      (i) => send('POST', '/v1/leases', { waitSeconds: 0, ...fieldsOf(i) }),
      { concurrency: 16 },
    );
  const holders = await allocate(size.queues * holdersPerQueue, (i) => ({
    tag: `q${i % size.queues}`,
    ttlSeconds: holderTtlSeconds,
  }));
  clock.advance(61_000);
  const waiters = await allocate(size.waiters, () => {
    clock.advance(1);
    return { tag: 'q0' };
  });
  return { holders, waiters };
}

export async function callQueueRoutes({ send, time, timeListing, size, cleanUp, waiters }) {
  const configPaths = ['config', 'config/versions', 'config/versions/1'];
  for (const path of ['queues', 'queues/q0', 'queues/q0/leases', ...configPaths]) {
    await time(`GET /v1/${path}`, () => send('GET', `/v1/${path}`));
  }
  const inLine = size.waiters + holdersPerQueue;
  await timeListing('list all waiters', '/v1/queues/q0/leases', 'leases', inLine);

  const post = (name, path, body = {}) => time(name, () => send('POST', `/v1/${path}`, body));
  const toQueue = (index) => ({ tag: `q${index}`, waitSeconds: 0 });
  const last = `leases/${waiters.at(-1).leaseId}`;
  await post('explain, last rule', 'routing/explain', toQueue(size.queues - 1));
  await post('allocate, last rule', 'leases', toQueue(size.queues - 1));
  const { leaseId } = await post('allocate, end of the line', 'leases', toQueue(0));
  await time('get the last waiter', () => send('GET', `/v1/${last}`));
  await post('renew the last waiter', `${last}/renew`, { waitSeconds: 0 });
  await post('cancel the last waiter', `leases/${leaseId}/release`);
  await post('revoke the last waiter', `${last}/revoke`);
  await post('pause', 'queues/q0/pause');
  await post('resume', 'queues/q0/resume');
  await time('cleanup, all alive', cleanUp);
}

export async function renewAndExpire(scene) {
  const { send, time, timeListing, size, clock, cleanUp, holders } = scene;
  await putConfig(scene, 'PUT /v1/config, every limit', configOf(size, holdersPerQueue + 1));

  const leaseIds = holders.slice(-size.queues).map(({ leaseId }) => leaseId);
  const { leases } = await time('renew a holder of every queue', () =>
    send('POST', '/v1/leases/renew', { leaseIds, waitSeconds: 0 }),
  );
  if (leases.some(({ state }) => state !== 'granted')) throw new Error('A renewal lost a lease');

  clock.advance(2 * holderTtlSeconds * 1000);
  await time('cleanup, all leases dead', cleanUp);
  for (const state of ['running', 'queued']) {
    const { jobs } = await send('GET', `/v1/jobs?state=${state}`);
    if (jobs.length > 0) throw new Error(`Cleanup left jobs ${state}`);
  }
  await time('cleanup, no leases', cleanUp);
  clock.advance(3_600_000);
  await time('cleanup, all engines dead', cleanUp);
  await timeListing('list no engines', '/v1/engines', 'engines', 0);
}
