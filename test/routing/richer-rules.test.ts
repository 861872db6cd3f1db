import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, it } from 'vitest';
import { configSchema } from '../../shared/config/config.ts';
import { parse } from '../../shared/core/parse.ts';
import { configWarnings } from '../../shared/routing/config-warnings.ts';
import { routeQuery } from '../../shared/routing/route-query.ts';
import { cliBesideServer } from '../cli/support.ts';
import { startSluice } from '../support/sluice.ts';

const configOf = (...conditions) =>
  parse(configSchema, {
    rules: conditions.map((when, i) => ({ name: `r${i}`, when, priority: 1 })),
  });

function isMatch(when, query) {
  const whole = { user: 'ann', groups: [], workloadClass: 'GENERAL', ...query };
  return routeQuery(configOf(when), whole, 0).rule === 'r0';
}

describe('a condition', () => {
  it.each([
    [{ user: { pattern: 'svc_.*' } }, { user: 'svc_etl' }, { user: 'my_svc_etl' }],
    [{ user: { pattern: 'ann|bob' } }, { user: 'bob' }, { user: 'anna' }],
    [{ user: ['a.c', { pattern: '(?i)BOB' }] }, { user: 'Bob' }, { user: 'abc' }],
    [{ group: { pattern: 'bi-.+' } }, { groups: ['hr', 'bi-eu'] }, { groups: ['bi-'] }],
    [{ group: { pattern: '.*' } }, { groups: ['hr'] }, {}],
    [{ source: 'dbt' }, { source: 'dbt' }, {}],
    [{ source: { pattern: 'jdbc#(?<tool>.*)' } }, { source: 'jdbc#a\nb' }, {}],
    [{ source: { pattern: '|cli' } }, {}, { source: 'dbt' }],
    [{ tag: ['a', 'b'] }, { tags: ['x', 'b'] }, { tag: 'x', tags: ['y'] }],
    [{ tag: { pattern: '.*' } }, { tag: 'x' }, { tags: [] }],
    [{ allTags: ['a', 'b'] }, { tag: 'b', tags: ['c', 'a'] }, { tags: ['a', 'c'] }],
    [{ minExpectedSeconds: 0.5 }, { expectedSeconds: 0.5 }, { expectedSeconds: 0.4 }],
    [{ maxExpectedSeconds: 60 }, { expectedSeconds: 60 }, { expectedSeconds: 61 }],
    [{ maxExpectedSeconds: 60 }, { expectedSeconds: 0 }, { cost: 0 }],
    [{ maxCost: 5 }, { cost: 0 }, { expectedSeconds: 0 }],
  ])('%j matches %j, and not %j', (when, matching, other) => {
    expect([isMatch(when, matching), isMatch(when, other)]).toEqual([true, false]);
  });

  it('gives an answer where a backtracking engine would take for ever', () => {
    expect(isMatch({ user: { pattern: '(a+)+b' } }, { user: `${'a'.repeat(510)}!b` })).toBe(false);
  });

  it.each([
    [{ pattern: 'svc_(' }, /rules.0.when.user: .*missing closing \): `svc_\(`/],
    [{ pattern: '*_svc' }, /rules.0.when.user: .*missing argument to repetition/],
    [{ pattern: '(?!bob).*' }, /no lookaround/],
    [{ pattern: 'a\b' }, /control character/],
    [{ regex: 'a' }, /rules.0.when.user.0: must be a text, or \{ pattern/],
    [Array(60).fill({ pattern: '.{1000}' }), /the limit is 20000/],
  ])('refuses user %#, and says why', (user, cause) => {
    expect(() => configOf({ user })).toThrow(cause);
  });
});

describe('warnings', () => {
  it.each([
    ['svc_.*', 'svc_.*'],
    ['svc_*', 'svc_.*'],
    ['svc_%', 'svc_.*'],
    ['ann|bob', 'ann|bob'],
    ['etl\\d+', 'etl\\d+'],
  ])('say that the name %s looks like the pattern %s', (user, meant) => {
    expect(configWarnings(configOf({ user }))).toEqual([
      expect.stringContaining(`For a pattern, write { pattern: '${meant}' }`),
    ]);
  });

  it('spare real names, and notice a glob that is given as a pattern', () => {
    const names = ['ann.lee+x@a.com', 'CORP\\dan', 'HOST$', 'auth0|5f7c8ec7c33c', 'Ann (BI)'];
    expect(configWarnings(configOf({ user: [...names, { pattern: 'a\\d*' }] }))).toEqual([]);
    expect(configWarnings(configOf({ user: { pattern: 'svc_*' } }))[0]).toContain('"svc_.*"');
  });

  it('warns of a query type that no proxy would send, since case counts', () => {
    expect(configWarnings(configOf({ queryType: ['INSERT', 'delete', 'export'] }))).toEqual([
      'rules.0.when.queryType: "delete" does not match the "DELETE" that a proxy sends. Case counts',
    ]);
  });

  it.each([
    [{ user: { pattern: 'svc_.*' } }, { user: 'svc_a' }, { user: ['svc_a', 'bob'] }],
    [{ user: { pattern: 'a.*' } }, { user: { pattern: 'a.*' } }, { user: { pattern: 'b.*' } }],
    [{ allTags: ['a', 'b'] }, { allTags: ['c', 'b', 'a'] }, { allTags: 'a' }],
    [{ minExpectedSeconds: 0 }, { maxExpectedSeconds: 5 }, { maxCost: 5 }],
  ])('say that %j hides %j, and not %j', (first, hidden, other) => {
    expect(configWarnings(configOf(first, hidden, other))).toEqual([
      expect.stringContaining('"r1" can never match: "r0" comes first'),
    ]);
  });
});

const config = {
  slowSeconds: 0.5,
  queues: { etl: { limit: 5 } },
  rules: [
    { name: 'runaway', when: { minCost: 1e12 }, reject: 'No' },
    { name: 'etl', when: { source: { pattern: 'dbt.*' }, allTags: ['a', 'b'] }, queue: 'etl' },
  ],
};

it('explains a route with no cost, and keeps what a lease was routed by', async () => {
  const ann = (await startSluice({ config })).as('ann');
  expect((await ann.post('/v1/routing/explain', { source: 'dbt' })).body).toMatchObject({
    queue: 'SMALL',
    why: expect.stringContaining('no cost or expected time is small'),
    skipped: [{ why: 'the request has no cost' }, { why: 'allTags does not match' }],
  });
  const request = { source: 'dbt-1.9', tags: ['a', 'b'], expectedSeconds: 0 };
  expect((await ann.post('/v1/leases', { jobId: 'j', ...request })).body.queue).toBe('etl');
  expect((await ann.get('/v1/jobs/j')).body).toMatchObject({ ...request, attempts: [request] });
});

it('routes the same from the command line, and in a replay of the history', async () => {
  const { sluice, start, cwd } = await cliBesideServer(config);
  const run = async (flags) =>
    (await sluice('run', ...flags.split(' '), '--', 'printenv', 'SLUICE_QUEUE')).stdout;
  expect(await run('--source dbt --tag a --tag b')).toBe('etl\n');
  expect(await run('--expected-seconds 0.6')).toBe('LARGE\n');

  await writeFile(join(cwd, 'c.json'), JSON.stringify(config));
  const { child, ended } = start('simulate - --config c.json --json'.split(' '));
  child.stdin.end((await sluice('jobs', '--json')).stdout);
  const [{ queues }] = JSON.parse((await ended).stdout).configs;
  expect(queues.map(({ name }) => name)).toEqual(['LARGE', 'etl']);
});

it('routes with no module of Node', async () => {
  const entryPoints = ['shared/routing/route-query.ts'];
  const bundled = await build({ entryPoints, bundle: true, platform: 'browser', write: false });
  expect(bundled.errors).toEqual([]);
});
