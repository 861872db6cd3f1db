import { inspect } from 'node:util';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { secretForms } from '../masking/secret-forms.ts';
import {
  attemptPath,
  endpoint,
  objects,
  operator,
  profile,
  report,
  start,
  thread,
  upload,
} from '../profiles/fixtures.ts';
import { pathsOf, setAt, valueAt } from '../profiles/odd-profiles.ts';
import { startSharedStore } from '../support/shared-store.ts';
import { startSluice } from '../support/sluice.ts';
import { openBundle } from './open-bundle.ts';

/** All that is sent for one job. Every text in it is a place to plant something. */
function everything() {
  const t = 'text';
  const details = { slowIoInfos: [{ filePath: t }], splitInfos: [{ namedExpression: t }] };
  const error = {
    message: t,
    context: [t],
    exception: { message: t, stackTrace: [{ fileName: t }] },
  };
  const scan = operator(0, 'TEXT_SUB_SCAN', { waitMs: 9000, details });
  return {
    lease: { sql: t, externalId: t, metadata: { note: t, deep: [{ note: t }] } },
    release: { error: t },
    tail: profile([], {
      ...Object.fromEntries(
        `query plan user error verboseError errorId errorNode cancelReason dremioVersion fullSchema
          serializedPlan jsonPlan nonDefaultOptionsJSON aFieldOfTheFuture`
          .split(/\s+/)
          .map((field) => [field, t]),
      ),
      foreman: { ...endpoint(0), nodeTag: t },
      clientInfo: { name: t, version: t, application: t },
      planPhases: [{ phaseName: t, plan: t, plannerDump: t }],
      datasetProfile: [{ datasetPath: t, sql: t, batchSchema: t }],
      relInfoMap: { r1: { values: { condition: t } } },
      resourceSchedulingProfile: { queueName: t, ruleContent: t, schedulingProperties: { tag: t } },
      operatorTypeMetricsMap: { metricsDef: [{ metricDef: [{ id: 0, name: t }] }] },
    }),
    executor: report(0, [[0, thread(0, [scan], { error })]]),
    log: { level: t, message: t, host: t, thread: t, logger: t, stackTrace: t },
    submission: { first: t, last: t, email: t },
  };
}

const template = everything();
const textFields = pathsOf(template).filter((path) => typeof valueAt(template, path) === 'string');
const anyFields = fc.oneof(fc.constant(textFields), fc.subarray(textFields, { minLength: 1 }));
/** The slow checks make many more. */
const runs = { seed: 1, numRuns: Number(process.env.SLUICE_TEST_RUNS ?? 2) };

function planted(fields, textFor) {
  const job = everything();
  for (const field of fields) setAt(job, field, textFor(field));
  job.log.level = job.log.level.slice(0, 32);
  return job;
}

async function send(caller, jobId, { lease, release, tail, executor, log, submission }, redaction) {
  const path = attemptPath(jobId);
  const granted = await caller.post('/v1/leases', { jobId, cost: 1, ...lease });
  const replies = [
    granted,
    await upload(caller, path, 'tail', JSON.stringify(tail)),
    await caller.put(`${path}/profile/executors/n0`, executor),
    await caller.post(`${path}/logs`, { records: [{ timestamp: start, ...log }] }),
    await caller.post(`/v1/leases/${granted.body.leaseId}/release`, {
      outcome: 'failed',
      ...release,
    }),
  ];
  expect(replies.filter(({ status }) => status !== 200)).toEqual([]);
  const bundle = await openBundle(caller, jobId, { submission, redaction });
  expect(bundle.json('manifest.json').missing).toEqual([]);
  return bundle;
}

describe('a secret that one request gives away', () => {
  const secret = 'correct horse 42';
  const planning = { state: 1, query: `CREATE USER bob PASSWORD '${secret}'` };
  const path = attemptPath('job');
  const log = (caller, message) =>
    caller.post(`${path}/logs`, { records: [{ timestamp: start, message }] });

  it("is not stored where it recurs bare in the job's later requests", async () => {
    const store = await startSharedStore();
    const sluice = await store.startServer();
    const alice = sluice.as('alice');
    await alice.put(`${path}/profile/planning`, planning);
    await log(alice, `Cannot get token: Connection refused for x${secret}x`);
    await alice.put(`${attemptPath('job', 1)}/profile/tail`, {
      error: `Connection with ${secret} failed`,
      serializedPlan: btoa(`plan of ${secret}`),
    });
    expect(JSON.stringify([await store.items(), await objects(sluice)])).not.toContain('horse');
    expect((await alice.get(`${attemptPath('job', 1)}/profile`)).body).toEqual({
      error: 'Connection with **** failed',
      serializedPlan: '',
    });
  });

  it("is not stored where it recurs bare after a lease's SQL gave it away", async () => {
    const store = await startSharedStore();
    const sluice = await store.startServer();
    const alice = sluice.as('alice');
    await alice.post('/v1/leases', { jobId: 'job', cost: 1, sql: planning.query });
    expect((await log(alice, `Tried ${secret}`)).body.credentialsMasked).toBe(1);
    expect(JSON.stringify([await store.items(), await objects(sluice)])).not.toContain('horse');
    expect((await alice.get('/v1/jobs/job')).text).not.toContain('fingerprints');
  });

  it.each([
    ["a lease's SQL", { sql: planning.query }, {}],
    ['a part', {}, planning],
  ])(
    "is in no reply, log or bundle after %s, if a release's error has it",
    async (_, lease, part) => {
      const store = await startSharedStore();
      const sluice = await store.startServer();
      const alice = sluice.as('alice');
      const { leaseId } = (await alice.post('/v1/leases', { jobId: 'job', cost: 1, ...lease }))
        .body;
      await alice.put(`${path}/profile/planning`, part);
      const release = { outcome: 'failed', error: `Refused ${secret}` };
      const seen = [
        await alice.post(`/v1/leases/${leaseId}/release`, release),
        await alice.post(`/v1/leases/${leaseId}/renew`),
        await alice.get('/v1/jobs'),
        (await openBundle(alice, 'job', { redaction: 'credentials' })).all,
        sluice.logs,
      ];
      expect((await alice.get('/v1/jobs/job')).body.attempts[0].error).toBe('Refused ****');
      expect(JSON.stringify(seen)).not.toContain('horse');
    },
  );

  it("is masked in a release's error when a later log gives it away", async () => {
    const alice = (await startSluice()).as('alice');
    const { leaseId } = (await alice.post('/v1/leases', { jobId: 'job', cost: 1 })).body;
    await alice.post(`/v1/leases/${leaseId}/release`, { outcome: 'failed', error: `No ${secret}` });
    await log(alice, planning.query);
    expect((await alice.get('/v1/jobs/job')).body.attempts[0].error).toBe('No ****');
  });

  it("is known from a later attempt's SQL too, and behind a comment", async () => {
    const alice = (await startSluice()).as('alice');
    const allocate = (attempt, sql) =>
      alice.post('/v1/leases', { jobId: 'job', attempt, cost: 1, sql });
    await allocate(0, "ALTER USER bob PASSWORD/**/'the first try'");
    await allocate(1, `ALTER USER bob PASSWORD -- again\n'${secret}'`);
    expect((await alice.get('/v1/jobs/job')).body.sql).toBe("ALTER USER bob PASSWORD/**/'****'");
    expect((await log(alice, `Tried the first try, ${secret}`)).body.credentialsMasked).toBe(2);
  });

  it('is in no bundle, though an earlier request held it bare', async () => {
    const alice = (await startSluice()).as('alice');
    await log(alice, `Tried ${secret}`);
    await alice.put(`${path}/profile/tail`, { error: `Refused ${secret}` });
    await alice.put(`${path}/profile/planning`, planning);
    const { all } = await openBundle(alice, 'job', { redaction: 'credentials' });
    expect(all).toMatch(/Refused \*{4}.*Tried \*{4}/s);
    expect(all).not.toContain('horse');
  });
});

describe('what is planted in any text', () => {
  it('is nowhere in what is stored, logged or bundled, if it is a secret', async () => {
    const store = await startSharedStore();
    const sluice = await store.startServer();
    let jobs = 0;
    const anySecret = fc.stringMatching(/^[A-Za-z0-9]{10,24}$/).map((text) => `Zq7${text}`);
    await fc.assert(
      fc.asyncProperty(anyFields, anySecret, fc.gen(), async (fields, secret, draw) => {
        // Each is different, so that none is found only because it recurs.
        let count = 0;
        const job = planted(fields, () => draw(fc.constantFrom, ...secretForms)(secret + count++));
        const bundle = await send(sluice.as('alice'), `job-${jobs++}`, job, 'credentials');
        const kept = inspect([await store.items(), await objects(sluice), sluice.logs], {
          depth: null,
          maxArrayLength: null,
          maxStringLength: null,
        });
        expect(kept).not.toContain(secret);
        expect(bundle.all).not.toContain(secret);
      }),
      runs,
    );
  });

  it('is nowhere in a default bundle, if it is a literal', async () => {
    const alice = (await startSluice()).as('alice');
    let jobs = 0;
    const anyWord = fc.stringMatching(/^[A-Za-z0-9_éß汤]{4,12}$/).map((text) => `Zq${text}`);
    const anyNumber = fc.integer({ min: 1e8, max: 1e9 - 1 }).map((n) => `${n}77777`);
    const quotedForms = [
      (v) => `'${v}'`,
      (v) => `=($1, _UTF-16'%${v}%')`,
      (v) => `a = 'it''s ${v}'`,
    ];
    const bareForms = [
      (v) => v,
      (v) => `No row for "${v}".`,
      (v) => `/data/k=${v.toUpperCase()}/x_${v}_1.csv`,
      (v) => JSON.stringify({ [v]: v }),
      (v) => `took ${v} ms`,
    ];
    const anyCase = [anyFields, fc.oneof(anyWord, anyNumber), fc.boolean(), fc.gen()];
    await fc.assert(
      fc.asyncProperty(...anyCase, async (fields, literal, isInQuery, draw) => {
        // Out of quotes, only its place in the query makes a word a literal.
        const forms = isInQuery ? [...quotedForms, ...bareForms] : quotedForms;
        const job = planted(fields, () => draw(fc.constantFrom, ...forms)(literal));
        if (isInQuery)
          job.tail.query = `SELECT 1 WHERE a = ${/^\d/.test(literal) ? literal : `'${literal}'`}`;
        const { all } = await send(alice, `job-${jobs++}`, job);
        for (const form of [literal, literal.toUpperCase()]) expect(all).not.toContain(form);
      }),
      runs,
    );
  });

  it("gets the same stand-in in a job's every bundle, and another in another job's", async () => {
    const alice = (await startSluice()).as('alice');
    const standIn = async (jobId, redaction) => {
      await alice.put(`${attemptPath(jobId)}/profile/full`, { query: "SELECT 'Jane'" });
      return (await openBundle(alice, jobId, { redaction })).json('header.json').job.info.sql;
    };
    expect(await standIn('a', 'credentials')).toBe("SELECT 'Jane'");
    const first = await standIn('a');
    expect(await standIn('a')).toBe(first);
    expect(await standIn('b')).not.toBe(first);
  });
});
