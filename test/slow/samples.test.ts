// Real files of Dremio and Presto, from the `samples` folder under SLUICE_REFERENCE. Needs `unzip`.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { openBundle, unzip } from '../bundles/open-bundle.ts';
import { attemptPath } from '../profiles/fixtures.ts';
import { pathsOf, setAt, valueAt } from '../profiles/odd-profiles.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';

const sample = (name) => readFileSync(join(process.env.SLUICE_REFERENCE, 'samples', name));
const real = await unzip(sample('dremio-bundle.zip'));
const jobId = '1c8b17a9-bd20-faef-4866-9b8c0c873c00';
const path = attemptPath(jobId);

/** Parses JSON with each long whole number as its digits, by other means than the product's. */
const withDigits = (text) =>
  JSON.parse(
    text.replace(/"(?:[^"\\]|\\.)*"|(?<![\d.])(-?\d{16,})(?![\d.eE])/g, (all, n) =>
      n ? `"${n}"` : all,
    ),
  );

async function withSampleJob() {
  const analyst = (await startSluice()).as('analyst');
  await analyst.put(`${path}/profile/full`, gzipSync(real['profile_attempt_0.json']));
  return analyst;
}

describe("Dremio's samples", () => {
  it.each([
    ['the profile', sample('dremio-profile.json').toString()],
    ["the bundle's profile", real['profile_attempt_0.json']],
  ])('gives %s back equal in every value, whole or from parts', async (_, text) => {
    const analyst = (await startSluice()).as('analyst');
    await analyst.put(`${path}/profile/full`, text);
    expect(withDigits(text).id.part1).toMatch(/^\d{19}$/);
    expect(withDigits((await analyst.get(`${path}/profile`)).text)).toEqual(withDigits(text));

    const { fragmentProfile, nodeProfile, ...tail } = withDigits(text);
    const [{ minorFragmentProfile, nodePhaseProfile }] = fragmentProfile;
    const { endpoint, ...node } = nodeProfile[0];
    const phaseStatus = [{ majorFragmentId: 0, maxMemoryUsed: nodePhaseProfile[0].maxMemoryUsed }];
    const split = attemptPath('split');
    await analyst.put(`${split}/profile/executors/n1`, {
      endpoint,
      nodeStatus: { ...node, phaseStatus },
      fragments: [{ handle: { majorFragmentId: 0 }, profile: minorFragmentProfile[0] }],
    });
    await analyst.put(`${split}/profile/tail`, JSON.stringify(tail).replace(/"(\d{19})"/g, '$1'));
    expect(withDigits((await analyst.get(`${split}/profile`)).text)).toEqual(withDigits(text));
  });

  it('builds a bundle that unzip accepts, with the real header and source-wait first', async () => {
    const bundle = await openBundle(await withSampleJob(), jobId);
    const file = join(await scratchFolder(), bundle.reply.fileName);
    writeFileSync(file, bundle.bytes);
    expect(execFileSync('unzip', ['-t', file]).toString()).toMatch(/No errors detected/);
    expect(bundle.json('diagnosis.json').findings).toMatchObject([
      { kind: 'source-wait', operator: '00-07', timeLostMs: 1648 },
    ]);

    const [ours, theirs] = [bundle.json('header.json'), JSON.parse(real['header.json'])];
    const sections = ['', 'clusterInfo', 'clusterInfo.identity', 'submission', 'job', 'job.stats'];
    for (const section of sections.map((name) => name.split('.').filter(Boolean))) {
      expect(Object.keys(valueAt(ours, section))).toEqual(Object.keys(valueAt(theirs, section)));
    }
    for (const field of pathsOf(ours)) {
      expect(typeof valueAt(ours, field), field.join('.')).toBe(typeof valueAt(theirs, field));
    }
    const { sql, user, startTime, finishTime, resourceSchedulingInfo } = theirs.job.info;
    const { state, stats, attemptId, endpoint, stateList } = theirs.job;
    expect(ours).toMatchObject({
      clusterInfo: { node: theirs.clusterInfo.node, version: theirs.clusterInfo.version },
      job: { state, stats, attemptId, endpoint, stateList },
      dremioVersion: theirs.dremioVersion,
    });
    expect(ours.job.info).toMatchObject({
      sql,
      user,
      startTime,
      finishTime,
      resourceSchedulingInfo,
    });
  });

  it('keeps every field and figure in a default bundle, and all in a credentials one', async () => {
    const analyst = await withSampleJob();
    const whole = withDigits(real['profile_attempt_0.json']);
    const profileIn = async (redaction) =>
      withDigits((await openBundle(analyst, jobId, { redaction })).texts['profile_attempt_0.json']);
    expect(await profileIn('credentials')).toEqual(whole);

    const masked = await profileIn('literals');
    const changed = pathsOf(whole)
      .filter((field) => typeof valueAt(whole, field) !== 'object')
      .filter((field) => valueAt(whole, field) !== valueAt(masked, field));
    expect(new Set(changed.map((field) => field.at(-1)))).toEqual(
      new Set([
        'plan',
        'jsonPlan',
        'name',
        'nonDefaultOptionsJSON',
        'ruleContent',
        'batchSchema',
        'serializedPlan',
      ]),
    );
    expect(masked.operatorTypeMetricsMap).toEqual(whole.operatorTypeMetricsMap);
    expect(masked.plan.split('\n')[7]).toBe(whole.plan.split('\n')[7]);
  });

  it('hides the names of tables, columns, users and hosts when asked to', async () => {
    const { all } = await openBundle(await withSampleJob(), jobId, { redaction: 'identifiers' });
    expect(all).not.toMatch(
      /maxbyname|weather|samples|testvds|tavg|latitude|analyst|example|node-1/i,
    );
  });

  it('hides a literal that recurs in every text of the profile', async () => {
    const analyst = (await startSluice()).as('analyst');
    const planted = JSON.parse(real['profile_attempt_0.json']);
    for (const field of pathsOf(planted)) {
      const value = valueAt(planted, field);
      if (typeof value === 'string') setAt(planted, field, `${value}Zq7canary 48151623`);
    }
    planted.query = "SELECT * FROM t WHERE a = 'Zq7canary' AND b = 48151623";
    await analyst.put(`${path}/profile/full`, planted);
    expect((await openBundle(analyst, jobId)).all).not.toMatch(/canary|48151623/i);
  });
});

describe("Presto's samples", () => {
  it.each([
    ['presto-finished.json', 'completed', 5, [], []],
    ['presto-failed.json', 'failed', 0, ['failure'], ['log_attempt_0.json']],
  ])('converts %s', async (name, state, totalFragments, kinds, logs) => {
    const analyst = (await startSluice()).as('analyst');
    await analyst.put(`${path}/profile/full?format=presto`, sample(name));
    const { query } = JSON.parse(sample(name).toString());
    expect((await analyst.get(`/v1/jobs/${jobId}`)).body).toMatchObject({ state, sql: query });
    expect((await analyst.get(`${path}/profile`)).body).toMatchObject({ query, totalFragments });
    const { findings } = (await analyst.get(`${path}/diagnosis`)).body;
    expect(findings.map(({ kind }) => kind)).toEqual(kinds);
    const bundle = await openBundle(analyst, jobId);
    expect(bundle.names.slice(1, -2)).toEqual([
      'profile_attempt_0.json',
      'presto_attempt_0.json',
      ...logs,
    ]);
  });
});
