import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { importTrino } from '../../clients/import/trino/import-trino.ts';
import { release, states } from '../admission/lease-calls.ts';
import { trinoExample } from '../import/trino-files.ts';
import { startSluice } from '../support/sluice.ts';
import { startTrino } from './trino.ts';

const { config, differences } = importTrino(trinoExample);
const asAdmin = { 'x-trino-user': 'bob' };
let trino;

/** Trino 434 refuses the settings that came after it. None of them bears on these arrivals. */
const for434 = JSON.stringify(trinoExample, (key, value) => {
  if (key === 'selectors') return value.filter((s) => !s.originalUser && !s.authenticatedUser);
  return /physicalDataScan/i.test(key) ? undefined : value;
});

beforeAll(async () => {
  trino = await startTrino({
    plugins: ['resource-group-managers', 'password-authenticators', 'blackhole'],
    files: {
      'etc/catalog/blackhole.properties': 'connector.name=blackhole',
      'etc/resource-groups.properties':
        'resource-groups.configuration-manager=file\nresource-groups.config-file=groups.json',
      'groups.json': for434,
      'etc/group-provider.properties': 'group-provider.name=file\nfile.group-file=members.txt',
      'members.txt': 'admin:root',
    },
  });
  await trino.query(`CREATE TABLE blackhole.default.endless (n int) WITH (
    split_count = 1, pages_per_split = 1, rows_per_page = 1, page_processing_delay = '1h')`);
});
afterAll(() => trino?.stop());

const times = (count, query) => Array.from({ length: count }, () => query);
const dashboard = (user, tool = 'looker') => ({ user, source: `jdbc#${tool}`, tags: ['hipri'] });
const pipeline = (user) => ({ user, source: 'nightly-pipeline' });

it('runs, queues and refuses the same queries as Trino, as they arrive and as they end', async () => {
  const both = await bothSystems();
  await both.arrive([
    ...times(3, { user: 'ann' }),
    { user: 'cat', source: 'jdbc#looker' },
    { user: 'dan' },
    ...times(7, pipeline('etl')),
    ...times(2, pipeline('ann')),
    { user: 'bob' },
    { user: 'root', groups: ['admin'], source: 'pipeline' },
  ]);
  expect(await both.agreed()).toBe('RqxRx' + 'RRRRRqq' + 'RR' + 'RR');
  await both.end(3);
  expect(await both.agreed()).toBe('Rqx-x' + 'RRRRRqq' + 'RR' + 'RR');
  await both.end(0);
  await both.end(5);
  expect(await both.agreed()).toBe('-Rx-x' + '-RRRRRq' + 'RR' + 'RR');

  await both.arrive([...['eve', 'fay', 'gus'].flatMap((user) => times(3, dashboard(user)))]);
  await both.arrive(times(3, dashboard('hal')));
  expect((await both.agreed()).slice(16)).toBe('RRRRRRRRR' + 'Rqx');
  await both.end(16);
  expect((await both.agreed()).slice(16)).toBe('-RRRRRRRR' + 'RRx');
  await both.endAll();
});

it('differs from Trino where the importer says that it will', async () => {
  const both = await bothSystems();
  await both.arrive([...times(2, { user: 'ann' }), ...times(4, dashboard('eve'))]);
  expect(await both.states()).toEqual({ trino: 'RqRRRx', sluice: 'RqRRRq' });
  expect(differences).toContain(
    'global.adhoc: maxQueued 1 holds for each of its queues, and not for their sum.',
  );
  await both.endAll();

  const again = await bothSystems();
  await again.arrive([...times(3, dashboard('eve')), dashboard('eve', 'tableau')]);
  expect(await again.states()).toEqual({ trino: 'RRRR', sluice: 'RRRq' });
  expect(differences.join('\n')).toContain('makes a group for each toolname');
  await again.endAll();
});

/** Gives each system the same queries. Each is shown as R (running), q (queued), x (refused) or - (ended). */
async function bothSystems() {
  const { service } = await startSluice({ config });
  const queries = [];
  const inTrino = (path, method) => fetch(`${trino.url}/v1/${path}`, { method, headers: asAdmin });

  async function trinoStates() {
    const all = await (await inTrino('query')).json();
    return queries.map(({ id }) => {
      const { state, errorCode } = all.find(({ queryId }) => queryId === id) ?? {};
      if (state === 'FAILED') return errorCode.name === 'QUERY_QUEUE_FULL' ? 'x' : '-';
      return { RUNNING: 'R', QUEUED: 'q' }[state] ?? '?';
    });
  }

  async function currentStates() {
    const sluice = [];
    for (const { lease } of queries) {
      const [state] = lease.leaseId ? await states(service, [lease]) : [lease.code];
      sluice.push({ granted: 'R', queued: 'q', 'queue-full': 'x', released: '-' }[state]);
    }
    return { trino: (await trinoStates()).join(''), sluice: sluice.join('') };
  }

  const settled = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

  async function arrive({ user, source = 'cli', tags = [], groups = [] }) {
    const headers = { 'x-trino-user': user, 'x-trino-source': source, 'x-trino-client-tags': tags };
    const body = 'SELECT * FROM blackhole.default.endless';
    const posted = await fetch(`${trino.url}/v1/statement`, { method: 'POST', headers, body });
    const { id, nextUri } = await posted.json();
    await (await fetch(nextUri)).text();
    const request = { user, groups, source, tags, queryType: 'SELECT' };
    const leased = await service.post('/v1/leases', {
      ...request,
      ttlSeconds: 600,
      waitSeconds: 0,
    });
    queries.push({ id, lease: leased.body });
    await settled(async () => expect(await trinoStates()).not.toContain('?'));
  }

  async function end(index) {
    const { id, lease } = queries[index];
    await inTrino(`query/${id}`, 'DELETE');
    if (lease.leaseId) await release(service, lease);
  }

  return {
    states: currentStates,
    end,
    async arrive(arrivals) {
      for (const arrival of arrivals) await arrive(arrival);
    },
    agreed: () =>
      settled(async () => {
        const { trino, sluice } = await currentStates();
        expect(trino).toBe(sluice);
        return trino;
      }),
    async endAll() {
      for (const index of [...queries.keys()].reverse()) await end(index);
      await settled(async () => expect((await trinoStates()).join('')).toMatch(/^[x-]+$/));
    },
  };
}
