import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { importTrino } from '../../clients/import/trino/import-trino.ts';
import { configSchema } from '../../shared/config/config.ts';
import { configWarnings } from '../../shared/routing/config-warnings.ts';
import { routeQuery } from '../../shared/routing/route-query.ts';
import { cliIn } from '../cli/support.ts';
import { eachUser, group, minitrino, provisa, trinoExample } from './trino-files.ts';

function imported(rootGroups, selectors = []) {
  const { yaml, differences } = importTrino({ rootGroups, selectors });
  return { ...parse(yaml), listed: differences.join('\n') };
}

const oneSelector = (conditions) => imported([group('g', 1, 1)], [{ ...conditions, group: 'g' }]);

function queueFor(file, query) {
  const full = { user: 'ann', groups: [], workloadClass: 'GENERAL', ...query };
  return routeQuery(importTrino(file).config, full, 0).queue;
}

describe('public files', () => {
  it("turns Trino's own example into nested capacities, and groups for each user into caps", () => {
    const { queues, capacities } = parse(importTrino(trinoExample).yaml);
    expect(queues).toEqual({
      'global-data_definition': { limit: 5, maxQueued: 100 },
      'global-adhoc-other': { limit: 2, maxQueued: 1, perUserLimit: 1, fairShare: true },
      'global-adhoc-bi': { limit: 10, maxQueued: 1, perUserLimit: 3, fairShare: true },
      'global-pipeline': { limit: 45, maxQueued: 100, perUserLimit: 5, fairShare: true },
      admin: { limit: 50, maxQueued: 100 },
    });
    expect(capacities).toEqual({
      global: {
        limit: 100,
        shares: { 'global-data_definition': 1, 'global-adhoc': 10, 'global-pipeline': 1 },
      },
      'global-adhoc': { limit: 50, shares: { 'global-adhoc-other': 1, 'global-adhoc-bi': 1 } },
    });
  });

  it.each([
    [trinoExample, { user: 'bob' }, 'admin'],
    [trinoExample, { user: 'bobby' }, 'global-adhoc-other'],
    [trinoExample, { source: 'pipeline', queryType: 'DATA_DEFINITION' }, 'global-data_definition'],
    [trinoExample, { source: 'jdbc#looker', tags: ['x', 'hipri'] }, 'global-adhoc-bi'],
    [trinoExample, { source: 'jdbc#looker' }, 'global-adhoc-other'],
    [minitrino, { user: 'cachesvc' }, 'admin'],
    [minitrino, { groups: ['platform-users'], queryType: 'EXPLAIN' }, 'global-systemRuntime'],
    [minitrino, { queryType: 'EXPLAIN' }, 'metadataQueriesSkipTheQueue'],
    [provisa, { user: 'system' }, 'global-system'],
    [provisa, {}, 'global-tenant'],
  ])('routes as the selectors do (%#)', (file, query, queue) => {
    expect(queueFor(file, query)).toBe(queue);
  });

  it.each(Object.entries({ trinoExample, minitrino, provisa }))(
    'either carries over or lists each setting of %s, and earns no warning',
    (_, file) => {
      const original = importTrino(file);
      expect(configWarnings(original.config)).toEqual([]);
      // A setting is accounted for if the output differs without it, or with another value.
      const silent = [...settingsOf(file)].filter(({ key, value, replaced }) => {
        const other = { number: 0, string: 'weighted_fair', boolean: false }[typeof value];
        if (key === 'name' || key === 'group' || other === undefined) return false;
        const changed = value === other ? 'weighted' : key === 'schedulingWeight' ? 77 : other;
        return importTrino(replaced(changed)).yaml === original.yaml;
      });
      expect(silent.map(({ key }) => key)).toEqual([]);
    },
  );

  function* settingsOf(node) {
    for (const [key, value] of Object.entries(node)) {
      const replaced = (next) => Object.assign(structuredClone(node), { [key]: next });
      yield { key, value, replaced };
      if (typeof value !== 'object') continue;
      for (const inner of settingsOf(value)) {
        yield { ...inner, replaced: (next) => replaced(inner.replaced(next)) };
      }
    }
  }
});

describe('groups', () => {
  it('lets nobody wait where maxQueued is left out, as Trino does', () => {
    expect(imported([{ name: 'g', maxRunning: '3', softCpuLimit: null }])).toMatchObject({
      queues: { g: { limit: 3, maxQueued: 0 } },
      listed: '',
    });
  });

  it("caps each user's waiters", () => {
    expect(parse(importTrino(provisa).yaml).queues['global-tenant']).toEqual({
      limit: 100,
      maxQueued: 1000,
      perUserLimit: 10,
      maxQueuedPerUser: 100,
      fairShare: true,
    });
  });

  it('lowers a limit to what a gate holds, unless its groups cannot reach it', () => {
    const under = (limit) =>
      imported([group('all', 1000, 9, {}, [group('a', limit, 1), group('b', 150, 1)])]);
    expect(under(900).capacities.all.limit).toBe(200);
    expect(under(900).listed).toContain('all: hardConcurrencyLimit 1000 becomes 200');
    expect(under(150).capacities).toBeUndefined();
    expect(under(150).queues['all-a'].limit).toBe(150);
  });

  it('keeps the limit and the weight of a group that is nested too deep, for each of its queues', () => {
    const level = (n) =>
      group(`l${n}`, 10 - n, 0, {}, [
        group('x', 100, 0),
        n < 5 ? level(n + 1) : group('y', 100, 0),
      ]);
    const { capacities, queues, listed } = imported([level(1)]);
    expect(Object.values(capacities['l1-l2-l3-l4'].shares)).toEqual([1, 0.5, 0.5]);
    expect(queues['l1-l2-l3-l4-l5-y'].limit).toBe(5);
    expect(listed).toContain('l1.l2.l3.l4.l5: hardConcurrencyLimit 5 holds for each of its queues');
  });

  it('gives each queue a name of its own', () => {
    const names = ['LARGE', 'constructor', '日本', eachUser, 'a b', 'a-b'];
    expect(Object.keys(imported(names.map((name) => group(name, 1, 1))).queues)).toEqual([
      'LARGE-2',
      'constructor-2',
      'group',
      'group-2',
      'a-b',
      'a-b-2',
    ]);
  });

  it('writes a valid file for any tree, with no queue above a limit that Trino sets', () => {
    const amount = fc.constantFrom(0, 1, 7, 200, 201, 5000, 2_000_000);
    const names = fc.constantFrom('a', 'when', '1', 'null', 'x\n y: z', eachUser, `t${eachUser}`);
    const groups = (depth) =>
      fc.uniqueArray(
        fc.record({
          name: names,
          hardConcurrencyLimit: amount,
          maxQueued: amount,
          subGroups: depth > 0 ? groups(depth - 1) : fc.constant([]),
        }),
        { selector: ({ name }) => name, maxLength: 3 },
      );
    const isValid = (rootGroups) => {
      const { yaml, config } = importTrino({ rootGroups, selectors: [] });
      expect(configSchema.parse(parse(yaml, { stringKeys: true }))).toEqual(config);
      const most = Math.max(...rootGroups.map((root) => root.hardConcurrencyLimit));
      for (const { limit, perUserLimit } of Object.values(parse(yaml).queues)) {
        expect(perUserLimit ?? limit).toBeLessThanOrEqual(most);
      }
    };
    const roots = groups(6).filter(({ length }) => length > 0);
    fc.assert(fc.property(roots, isValid), { numRuns: 40, seed: 1 });
  });
});

describe('selectors', () => {
  it('refuses a query that no selector matches', () => {
    expect(oneSelector({ user: '(?i)svc_.*' }).rules).toEqual([
      { name: 'selector 1', when: { user: [{ pattern: '(?i)svc_.*' }] }, queue: 'g' },
      { name: 'no selector', reject: 'No rule matches this query.' },
    ]);
  });

  it('carries a range of estimated time', () => {
    const executionTime = { min: '500ms', max: '1.5m' };
    expect(oneSelector({ selectorResourceEstimate: { executionTime } }).rules[0].when).toEqual({
      minExpectedSeconds: 0.5,
      maxExpectedSeconds: 90,
    });
  });

  it.each([
    [{ user: '(?!admin).*' }, 'no lookaround'],
    [{ source: '[a-z&&[^b]]+' }, 'would mean something else'],
    [{ user: 'ann', queryText: '.*big.*' }, 'rules do not read SQL'],
    [{ user: 'ann', originalUser: 'bob' }, 'cannot tell user from originalUser'],
    [{ user: 'ann', clientInfo: 'x' }, 'clientInfo "x", the importer does not know'],
    [{ selectorResourceEstimate: { peakMemory: { min: '1GB' } } }, 'peakMemory'],
    [{ user: 'x'.repeat(600) }, 'user: '],
  ])('leaves out the whole of %j, and says why', (conditions, why) => {
    const { rules, listed } = oneSelector(conditions);
    expect(rules.map(({ name }) => name)).toEqual(['no selector']);
    expect(listed).toContain(why);
  });
});

it.each([
  [null, 'It has no "rootGroups"'],
  [{ rootGroups: [{ name: 'g' }], selectors: [] }, 'The group g has no hardConcurrencyLimit.'],
  [{ rootGroups: [group('g', -1, 1)], selectors: [] }, 'rootGroups.0.hardConcurrencyLimit'],
  [{ rootGroups: [group('g', 1, 1), group('g', 2, 1)], selectors: [] }, 'Two groups are named g.'],
  [{ ...provisa, selectors: [{ group: 'globl' }] }, '"globl" of selector 1 does not exist'],
])('refuses a file that Trino would refuse (%#)', (file, cause) => {
  expect(() => importTrino(file)).toThrow(cause);
});

it('prints a file that passes the check, and lists the differences on standard error', async () => {
  const { cwd, sluice } = await cliIn();
  const savedOnWindows = `\ufeff${JSON.stringify(provisa, null, '\t').replaceAll('\n', '\r\n')}`;
  await writeFile(join(cwd, 'groups.json'), savedOnWindows, 'utf16le');
  const { code, stdout, stderr } = await sluice(
    'config',
    'import',
    '--from',
    'trino',
    'groups.json',
  );
  expect([code, stdout]).toEqual([0, importTrino(provisa).yaml]);
  expect(stderr).toContain('sluice: global.system: softMemoryLimit "10%" is left out: ');
  await writeFile(join(cwd, 'sluice.yaml'), stdout);
  expect(await sluice('config', 'check', 'sluice.yaml')).toMatchObject({ code: 0, stderr: '' });
});
