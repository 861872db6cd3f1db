// These run in order on one deployment: the last two judge what the others made it do.
import { createHash } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { ConfigStore } from '../../shared/config/config-store.ts';
import {
  ask,
  granted,
  oneQueue,
  putConfig,
  queued,
  release,
  renew,
  totals,
} from '../admission/lease-calls.ts';
import { deployWithIam, packed } from '../cdk/iam-deployment.ts';
import { fetchBundle, runBundle, runLease, runPool } from '../cdk/journeys.ts';
import { allows } from '../cdk/synthesize.ts';
import { syncRequest } from '../kept/sync-request.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import {
  attemptPath,
  largeProfileText,
  profile,
  report,
  thread,
  upload,
} from '../profiles/fixtures.ts';
import { realJson } from '../profiles/real-files.ts';
import { patiently } from '../sdk/support.ts';
import { inTurn } from '../support/repeat.ts';
import { sendLog } from '../usage/queries.ts';

const config = oneQueue({ limit: 1 });

let sluice, template, user, admin, service, engine;

beforeAll(async () => {
  ({ sluice, template, user, admin, service, engine } = await deployWithIam(config));
});
afterAll(() => sluice?.stop());

it('runs a lease', () => runLease(user));
it('runs a pool', () => runPool(user, engine));
it('runs a bundle', () => runBundle(user, 'small'));

it('hands the configuration to its admins', async () => {
  expect((await sluice.configure('Update', {})).Status).toBe('SUCCESS');
  expect((await admin.get('/v1/config/versions')).body.versions).not.toEqual([]);
});

describe('the rarer paths', () => {
  it('serves every listing of jobs', async () => {
    const { jobId } = (await service.post('/v1/leases', { cost: 1, externalId: 'e', user: 'ann' }))
      .body;
    for (const filter of ['', 'user=ann', 'queue=SMALL', 'state=running', 'externalId=e']) {
      expect((await service.get(`/v1/jobs?${filter}`)).body.jobs[0].jobId).toBe(jobId);
    }
  });

  it('takes a large profile by URL, gives it back by URL, and has the worker bundle it', async () => {
    const path = attemptPath('large');
    // Noise does not compress, so the part and the bundle are sent to S3 in several pieces.
    const text = largeProfileText(4e6, {
      plan: createHash('shake256', { outputLength: 7e6 }).digest('base64'),
      prepareId: { part1: 1, part2: 256 },
    });
    expect((await upload(user, path, 'full', text)).status).toBe(200);
    const { status, body } = await user.get(`${path}/profile`);
    expect(status).toBe(307);
    expect((await (await fetch(body.url)).json()).user).toBe('alice');
    expect(await fetchBundle(user, 'large', 202)).toContain('profile_attempt_0.json');
  });

  it("merges a prepared query's parts, and bundles them", async () => {
    const path = attemptPath('parts');
    await user.put(`${path}/profile/executors/n0`, report(0, [[0, thread(0)]]));
    await user.put(`${path}/profile/tail`, profile([], { prepareId: { part1: 1, part2: 256 } }));
    const [merged, cached] = await inTurn(2, () => user.get(`${path}/profile`));
    expect(merged.body.fragmentProfile).toHaveLength(1);
    expect(cached.text).toBe(merged.text);
    for (const id of [1, 2]) {
      await user.put(`${path}/profile/executors/n${id}`, report(id, [[0, thread(id)]]));
      expect((await user.get(`${path}/profile`)).body.totalFragments).toBe(id + 1);
    }
    await fetchBundle(user, 'parts', 200);
  });

  it("takes an event of Trino's", async () => {
    const event = realJson('trino-event/tuned/failure.no-table.json');
    const { body, text } = await service.post('/v1/events/trino', event);
    expect(body.jobId, text).toBeDefined();
  });

  it("clears a user's ended engines to make room under the cap", async () => {
    await putConfig(admin, { ...config, pools: { maxEnginesPerUser: 1 } });
    sluice.advance(5000);
    await runPool(user, engine);
    expect((await poolCalls(user).acquire({ shareLevel: 'CONNECTION' })).action).toBe('launch');
  });

  /** A queue with tickets that wait and one that has been moved, whose limit may go up to 3. */
  async function backedUpQueue(queue) {
    const { body: document } = await admin.get('/v1/config');
    document.queues[queue] = { limit: 1, lookahead: 0, direct: true };
    await putConfig(admin, document);
    sluice.advance(5000);
    const first = await granted(user, { queue });
    const [holder, ...waiters] = await inTurn(3, () => queued(user, { queue }));
    await release(user, first);
    document.queues[queue].limit = 3;
    return { queue, holder, waiters, raised: document };
  }

  it.each([
    ['allocate', ({ queue }) => ask(user, { queue })],
    ['renew', ({ waiters }) => renew(user, waiters[0])],
    ['release', ({ holder }) => release(user, holder)],
    ['lease-cleanup', () => sluice.cleanUp()],
  ])('has %s carry to a gate a change whose maker crashed', async (name, call) => {
    const backedUp = await backedUpQueue(name);
    const store = new ConfigStore(sluice.table);
    const state = await store.read();
    await store.replace(
      state,
      { ...state, config: backedUp.raised, revision: state.revision + 1 },
      name,
    );
    sluice.advance(5000);
    await call(backedUp);
    expect((await totals(user, name)).running).toBe(name === 'release' ? 2 : 3);
  });

  it.each([
    ['control', (raised) => putConfig(admin, raised)],
    ['configure', (raised) => sluice.configure('Update', packed(raised))],
  ])('has %s fill the slots of a raised limit', async (name, apply) => {
    await apply((await backedUpQueue(name)).raised);
    expect(await totals(user, name)).toMatchObject({ running: 3, queued: 0 });
  });

  it('has a renewal give a waiter a new ticket when its own has gone', async () => {
    await sluice.configure('Update', {});
    const { waiters } = await backedUpQueue('lost');
    const { items } = await sluice.table.query({ partition: 'tickets#lost#lost' });
    for (const item of items) await sluice.table.delete(item);
    expect((await renew(user, waiters[1])).body.state).toBe('queued');
  });

  it('keeps slots for a gateway, and stores its queries', async () => {
    const { queue, holder } = await backedUpQueue('kept');
    const request = syncRequest(queue);
    const sync = async (slots) => (await service.post('/v1/sync', { ...request, slots })).body;
    expect((await sync(request.slots)).classes).toMatchObject([{ held: [], free: 0 }]);
    const [asking] = request.slots.classes;
    const classes = [{ ...asking, asks: [], withdrawn: asking.asks, waiting: 0 }];
    await sync({ ...request.slots, call: 1, classes });
    await release(user, holder);
    expect(await totals(user, queue)).toMatchObject({ running: 1, queued: 1 });
  });

  it('counts usage, merges it into rollups, and exports it', async () => {
    const many = Array.from({ length: 10_000 }, (_, n) => ({ user: `user-${n}`, queue: 'many' }));
    for (const expected of [10_000, 20_000]) {
      await sendLog(service, many, Date.now());
      await sluice.cleanUp();
      expect((await service.get('/v1/usage?queue=many&limit=1')).body.total.queries).toBe(expected);
    }
    const { nextCursor } = (await service.get('/v1/queries?user=user-1')).body;
    const { queries } = (await service.get(`/v1/queries?user=user-1&cursor=${nextCursor}`)).body;
    expect(queries).toHaveLength(2);
  });

  it('cleans up after callers that have gone', async () => {
    await granted(user);
    sluice.advance(3_600_000);
    await sluice.cleanUp();
    expect((await service.get('/v1/jobs?state=running')).body.jobs).toEqual([]);
  });
});

function metricsWritten() {
  const lines = Object.values(sluice.functions).flatMap(({ logs }) => logs);
  const records = lines
    .filter((line) => line.startsWith('{"_aws"'))
    .map((line) => JSON.parse(line));
  return new Set(
    records.flatMap(({ service, _aws }) => {
      const [{ Namespace, Metrics, Dimensions }] = _aws.CloudWatchMetrics;
      const metric = `${Namespace} ${service} ${Metrics.map(({ Name }) => Name)}`;
      return Dimensions.map((names) => `${metric} ${names.toSorted()}`);
    }),
  );
}

it('writes the metrics that the alarms watch, with no dimension but the queue', async () => {
  const ofQueues = ['Running', 'Queued', 'OldestWait', 'WaitTime', 'Expiries'];
  await expect
    .poll(metricsWritten, patiently)
    .toEqual(
      new Set([
        ...[...ofQueues, 'Launches', 'LaunchFailures', 'Cleanups'].map(
          (name) => `Sluice test ${name} service`,
        ),
        ...ofQueues.map((name) => `Sluice test ${name} queue,service`),
      ]),
    );
  expect(template.all('Alarm').find(({ MetricName }) => MetricName === 'OldestWait')).toMatchObject(
    {
      Namespace: 'Sluice',
      Dimensions: [{ Name: 'service', Value: 'test' }],
    },
  );
});

it('has used nothing that a policy denies, and all that each allows', () => {
  const faults = Object.entries(sluice.functions).flatMap(([name, { permissions, used }]) => {
    const denied = used.filter((asked) => !permissions.some((each) => allows(each, asked)));
    // Lambda itself writes the logs, under the function's role. S3 checks for the right to list
    // before it says that a key is missing.
    const unused = permissions.filter(
      (each) =>
        !/^logs:|^s3:ListBucket$/.test(each.action) && !used.some((asked) => allows(each, asked)),
    );
    return [
      ...denied.map(({ action, resource }) => `${name} is denied ${action} on ${resource}`),
      ...unused.map(({ action, resource }) => `${name} never uses ${action} on ${resource}`),
    ];
  });
  expect([...new Set(faults)]).toEqual([]);
});
