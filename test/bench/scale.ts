import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { httpCaller } from '../support/http-caller.ts';
import { attempt } from './attempt.ts';
import { stopAll } from './processes.ts';
import { bodyOf, secret, startRelay, startStore, withStillServer } from './rig.ts';

const holdersPerQueue = 5;
const sizes = {
  usualMs: { queues: 100, waiters: 500, renewed: 100 },
  tenfoldMs: { queues: 1000, waiters: 5000, renewed: 1000 },
};

/**
 * One call of each route and command, with 100 queues, 100 rules, 500 holders and 500 waiters in one
 * line, and then with ten times as many. The server shares this process, for the sake of its clock.
 */
export async function benchScale({ hopMs }) {
  const figures = {};
  for (const [column, size] of Object.entries(sizes)) {
    async function time(name, call) {
      const startedAt = performance.now();
      const result = await call();
      figures[name] = { ...figures[name], [column]: performance.now() - startedAt };
      return result;
    }
    const failure = await attempt(`scale, ${size.queues} queues`, () =>
      withDeployment(hopMs, async (server) => {
        const deployment = { ...server, size, time };
        await configure(deployment);
        const leases = await fill(deployment);
        for (const step of [callRoutes, runCommands, renewAndExpire])
          await step(deployment, leases);
      }),
    );
    if (failure) figures.failure = { ...figures.failure, [column]: failure.error };
  }
  return figures;
}

async function withDeployment(hopMs, work) {
  const store = await startStore();
  const toStore = await startRelay(store.url, hopMs);
  return withStillServer({ dynamodbEndpoint: toStore.url }, async (server) => {
    const toServer = await startRelay(server.url, hopMs);
    const admin = httpCaller(toServer.url, { secret, user: 'admin', groups: ['sluice-admins'] });
    const send = (...request) => admin.send(...request).then(bodyOf);
    return work({ ...server, url: toServer.url, admin, send }).finally(toServer.stop);
  }).finally(() => stopAll(store, toStore));
}

function configOf({ queues }, limit) {
  const names = Array.from({ length: queues }, (_, index) => `q${index}`);
  return {
    queues: Object.fromEntries(names.map((name) => [name, { limit }])),
    rules: names.map((name) => ({ name, queue: name, when: { tag: name } })),
  };
}

async function putConfig({ admin, send, time }, name, config, query = '') {
  const { etag } = (await admin.get('/v1/config')).headers;
  await time(name, () => send('PUT', `/v1/config${query}`, config, { 'if-match': etag }));
}

async function configure(deployment) {
  const config = configOf(deployment.size, holdersPerQueue);
  await putConfig(deployment, 'PUT /v1/config, dry run', config, '?dryRun=true');
  await putConfig(deployment, 'PUT /v1/config, new queues', config);
}

/** Every queue gets its holders, and the first queue gets the waiters. */
async function fill({ send, size }) {
  const allocate = (count, queueOf) =>
    pMap(
      Array(count).keys(),
      (i) => send('POST', '/v1/leases', { tag: `q${queueOf(i)}`, waitSeconds: 0 }),
      { concurrency: 16 },
    );
  return {
    holders: await allocate(size.queues * holdersPerQueue, (i) => i % size.queues),
    waiters: await allocate(size.waiters, () => 0),
  };
}

async function callRoutes({ send, time, size, cleanUp }, { waiters }) {
  const configPaths = ['config', 'config/versions', 'config/versions/1'];
  for (const path of ['queues', 'queues/q0', 'queues/q0/leases', ...configPaths]) {
    await time(`GET /v1/${path}`, () => send('GET', `/v1/${path}`));
  }
  const listed = await time('list all waiters', () => countLeases(send, 'q0'));
  if (listed !== size.waiters + holdersPerQueue) throw new Error(`${listed} leases were listed`);

  const post = (name, path, body = {}) => time(name, () => send('POST', `/v1/${path}`, body));
  const lastRule = { tag: `q${size.queues - 1}`, waitSeconds: 0 };
  const last = `leases/${waiters.at(-1).leaseId}`;
  await post('explain, last rule', 'routing/explain', lastRule);
  await post('allocate, last rule', 'leases', lastRule);
  const { leaseId } = await post('allocate, end of the line', 'leases', {
    tag: 'q0',
    waitSeconds: 0,
  });
  await time('get the last waiter', () => send('GET', `/v1/${last}`));
  await post('renew the last waiter', `${last}/renew`, { waitSeconds: 0 });
  await post('cancel the last waiter', `leases/${leaseId}/release`);
  await post('revoke the last waiter', `${last}/revoke`);
  await post('pause', 'queues/q0/pause');
  await post('resume', 'queues/q0/resume');
  await time('cleanup, all alive', cleanUp);
}

async function countLeases(send, queue) {
  let count = 0;
  for (let cursor = ''; cursor !== undefined; ) {
    const query = new URLSearchParams({ limit: 500, ...(cursor && { cursor }) });
    const page = await send('GET', `/v1/queues/${queue}/leases?${query}`);
    count += page.leases.length;
    cursor = page.nextCursor;
  }
  return count;
}

const cli = fileURLToPath(new URL('../../clients/cli/main.ts', import.meta.url));

/** Each time includes starting Node and compiling the CLI, which is all that `--help` takes. */
async function runCommands({ url, admin, dataDir, size, time }, { waiters }) {
  const env = { ...process.env, SLUICE_URL: url, SLUICE_TOKEN: await admin.token };
  const given = { FILE: join(dataDir, 'sluice.json'), JOB: waiters.at(-2).jobId };
  await writeFile(
    given.FILE,
    JSON.stringify({ ...configOf(size, holdersPerQueue), costThreshold: 1 }),
  );
  const commands = [
    ...[
      '--help',
      'queues',
      'queues q0',
      'why q0',
      'why JOB',
      'jobs',
      'explain --tag q1',
      'run --cost 1 -- true',
    ],
    ...['pause q1', 'resume q1', 'config get', 'config history'],
    ...['config check FILE', 'config diff FILE', 'config apply FILE'],
  ];
  for (const command of commands) {
    const args = ['--import', 'tsx', cli, ...command.split(' ').map((word) => given[word] ?? word)];
    await time(`sluice ${command}`, () =>
      promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 26 }),
    );
  }
}

async function renewAndExpire(deployment, { holders }) {
  const { send, time, size, clock, cleanUp } = deployment;
  await putConfig(deployment, 'PUT /v1/config, every limit', configOf(size, holdersPerQueue + 1));

  // A renewal writes only once half of a lease's life has gone.
  clock.advance(16_000);
  const leaseIds = holders.slice(-size.renewed).map(({ leaseId }) => leaseId);
  const { leases } = await time('renew a holder of every queue', () =>
    send('POST', '/v1/leases/renew', { leaseIds, waitSeconds: 0 }),
  );
  if (leases.some(({ state }) => state !== 'granted')) throw new Error('A renewal lost a lease');

  clock.advance(3_600_000);
  await time('cleanup, all dead', cleanUp);
  const { queues } = await send('GET', '/v1/queues');
  if (queues.some(({ running, queued }) => running + queued > 0))
    throw new Error('Cleanup left leases');
}
