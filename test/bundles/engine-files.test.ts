import { describe, expect, it } from 'vitest';
import { planted } from '../engines/profiles/capture.ts';
import { attemptPath } from '../profiles/fixtures.ts';
import { diagnosisOf, queryIn, realJson, realNames, realText } from '../profiles/real-files.ts';
import { startSluice } from '../support/sluice.ts';
import { openBundle } from './open-bundle.ts';

async function startBundling() {
  const ann = (await startSluice()).as('ann');
  let jobs = 0;
  return async (file, redaction) => {
    const jobId = `job-${++jobs}`;
    expect((await ann.put(`${attemptPath(jobId)}/profile/full`, file)).status).toBe(200);
    const bundle = await openBundle(ann, jobId, { redaction });
    return { ...bundle, own: bundle.texts[bundle.names[2]] };
  };
}

const plantedWords = /zanzibar|quokka|marigold|73914628|pelican|hunter2|xylophone/i;

/** Each field's path and type. The fields that hold users' names as keys are left out. */
function layoutOf(value, path = '', found = new Set()) {
  const parsed =
    typeof value === 'string' && /^\{\s*"\w+" ?:/.test(value) ? JSON.parse(value) : value;
  found.add(`${path} ${typeof value}`);
  if (typeof parsed !== 'object' || parsed === null || keyedByNames.test(path)) return found;
  for (const [key, child] of Object.entries(parsed)) {
    layoutOf(child, Array.isArray(parsed) ? `${path}[]` : `${path}.${key}`, found);
  }
  return found;
}
const keyedByNames =
  /(symbols|assignments|aggregations|windowFunctions|connectorHandle|symbolStatistics|Properties|Entries)$/;
const documentOf = (text) =>
  JSON.parse(text.startsWith('{"Event"') ? `[${text.trim().split('\n')}]` : text);

describe("a bundle of another engine's query", () => {
  it('has none of what was planted in its query, plan, settings and errors', async () => {
    const bundleOf = await startBundling();
    for (const name of realNames(/planted/)) {
      expect(realText(name), name).toMatch(plantedWords);
      const { all } = await bundleOf(realText(name));
      expect(
        new RegExp(`.{0,80}(${plantedWords.source}).{0,40}`, 'i').exec(all)?.[0],
        name,
      ).toBeUndefined();
    }
  });

  it("hides what a Spark program keeps in its counters and its data's names", async () => {
    const log = realText('spark/tuned/failure.division.jsonl')
      .replace('"Update":', `"Update":"${planted.text}","Was":`)
      .replace('"MapPartitionsRDD"', `"s3://lake/${planted.address}"`);
    expect((await (await startBundling())(log)).all).not.toMatch(plantedWords);
  });

  it('has no credential even with the least redaction', async () => {
    const bundleOf = await startBundling();
    for (const name of realNames(/planted\/password|spark\/planted\/filter/)) {
      expect(realText(name), name).toContain(planted.password);
      expect((await bundleOf(realText(name), 'credentials')).all, name).not.toContain(
        planted.password,
      );
    }
  });

  it.each([
    ['trino/tuned/skew.join.json', 'trino_attempt_0.json'],
    ['trino-event/tuned/out-of-memory.join.json', 'trino_attempt_0.json'],
    ['postgres/tuned/skew.partitions.json', 'postgres_attempt_0.json'],
    ['duckdb-2.0/tuned/spill.sort.json', 'duckdb_attempt_0.json'],
    ['spark/later/exploding-join.broadcast.jsonl', 'spark_attempt_0.jsonl'],
  ])(
    "holds the engine's own file, still valid, and with no name if asked: %s",
    async (name, entry) => {
      const bundleOf = await startBundling();
      const text = realText(name);
      const figuresOf = (findings) =>
        findings.map(({ kind, timeLostMs, evidence }) => [kind, timeLostMs, evidence]);
      const { findings } = diagnosisOf(text);
      for (const redaction of ['literals', 'identifiers']) {
        const { names, own, all, json } = await bundleOf(text, redaction);
        expect(names.slice(0, 3)).toEqual(['header.json', 'profile_attempt_0.json', entry]);
        const kept = layoutOf(documentOf(own));
        expect([...layoutOf(documentOf(text))].filter((field) => !kept.has(field))).toEqual([]);
        expect(figuresOf(diagnosisOf(own).findings)).toEqual(figuresOf(findings));
        const { findings: bundled } = json('diagnosis.json');
        expect(figuresOf(bundled)).toEqual(figuresOf(findings));
        if (redaction === 'literals') expect(bundled[0].tables).toEqual(findings[0].tables);
        else
          expect(
            /.{0,60}(?<![a-z])(orders|customers?|visits|custkey|ann)(?![a-z]).{0,30}/.exec(
              all,
            )?.[0],
          ).toBeUndefined();
      }
    },
  );

  it("keeps Trino's query id, version, error code and peak memory, and is named by job and redaction", async () => {
    const info = realJson('trino/tuned/out-of-memory.join.json');
    const { own, json, reply } = await (await startBundling())(info);
    const { queryId, version, errorCode } = info;
    expect(JSON.parse(own)).toMatchObject({ queryId, version, errorCode });
    expect(json('header.json').job.details.peakMemory).toBe(48_839_030);
    expect(reply.fileName).toBe('sluice-job-1-literals.zip');
  });

  it('shows the statement of an EXECUTE IMMEDIATE, without its literals or its values', async () => {
    const { own } = await (await startBundling())(realText('trino/planted/immediate.json'));
    expect(queryIn(own).sql.replace(/literal_\w+/g, 'x')).toBe(
      "EXECUTE IMMEDIATE 'SELECT count(*) FROM customer WHERE name = ? AND name <> ''x''' USING 'x'",
    );
  });

  it.each([
    ["EXECUTE IMMEDIATE 'ALTER USER a PASSWORD ''s3cret-one'''"],
    ["EXECUTE IMMEDIATE 'UPDATE u SET password = ?' USING 's3cret-one'"],
    ["EXECUTE IMMEDIATE 'SELECT crypt(?, salt) FROM u' USING 's3cret-one'"],
    ["EXECUTE IMMEDIATE 'SELECT ' || 's3cret-one'"],
  ])('stores no credential of %s', async (query) => {
    const { all } = await (await startBundling())({ session: {}, query }, 'credentials');
    expect(all).not.toContain('s3cret');
  });

  it("leaves a user's address whole, though a literal shares its domain", async () => {
    const { own, json } = await (await startBundling())(realText('trino/planted/filter.json'));
    expect(queryIn(own).user).toBe('ann@wombat-mail.example');
    expect(json('header.json').job.info.user).toBe('ann@wombat-mail.example');
  });
});
