// The jobs that engines' own files and events make.
import { describe, expect, it } from 'vitest';
import { fromHistory } from '../../clients/what-if/log/history-record.ts';
import { openBundle } from '../bundles/open-bundle.ts';
import { startSluice } from '../support/sluice.ts';
import { attemptPath, profile } from './fixtures.ts';
import { realJson, realText } from './real-files.ts';

const path = attemptPath('job');
const jobOf = async (caller, jobId = 'job') => (await caller.get(`/v1/jobs/${jobId}`)).body;
const listed = async (caller, filter) =>
  (await caller.get(`/v1/jobs?${filter}`)).body.jobs.map(({ jobId }) => jobId);

describe('an uploaded query', () => {
  it("is listed with Trino's own time, wait and queue", async () => {
    const ann = (await startSluice()).as('ann');
    const info = realJson('trino/tuned/queue-wait.group.json');
    await ann.put(`${path}/profile/full?format=presto`, info);
    const { createTime: createdAt, endTime: endedAt } = info.queryStats;
    const told = { createdAt, endedAt, queue: 'global.adhoc', waitMs: 2790, runMs: 231 };
    expect(await jobOf(ann)).toMatchObject({ ...told, externalId: info.queryId, attempts: [told] });
    expect(await listed(ann, 'queue=global.adhoc')).toEqual(['job']);
    const replayed = { arrivedAt: Date.parse(createdAt), runMs: 231, user: 'ann' };
    expect(fromHistory(await jobOf(ann))).toMatchObject([replayed]);
  });

  it("is listed with Dremio's, and kept for as long as any other however old it is", async () => {
    const server = await startSluice();
    const start = Date.UTC(2022, 4, 1);
    const stateList = [
      [4, 0],
      [8, 7000],
      [9, 7200],
    ].map(([state, ms]) => ({ state, startTime: start + ms }));
    const old = {
      start,
      end: start + 7200,
      stateList,
      resourceSchedulingProfile: { queueName: 'LARGE' },
    };
    await server.service.put(`${path}/profile/full`, profile([], old));
    await server.cleanUp();
    expect(await jobOf(server.service)).toMatchObject({
      ...{ createdAt: '2022-05-01T00:00:00.000Z', queue: 'LARGE', waitMs: 7000, runMs: 200 },
    });
    expect(await listed(server.service, 'queue=LARGE&until=2022-05-02')).toEqual(['job']);
    expect(await listed(server.service, 'since=2022-05-02')).toEqual([]);
    server.clock.advance(31 * 86_400_000);
    expect(await listed(server.as('admin', ['sluice-admins']), '')).toEqual([]);
  });

  it.each([
    ['duckdb-2.0/tuned/nested-loop-join.sum.json', 'nested-loop-join'],
    ['auto-explain/tuned/spill.sort.log', 'spill'],
    ['spark/tuned/skew.window.jsonl', 'skew'],
  ])("ends, is diagnosed, and is served in Dremio's layout: %s", async (name, kind) => {
    const ann = (await startSluice()).as('ann');
    const refusal = await ann.put(`${path}/profile/full?format=trino`, realText(name));
    expect(refusal.body.detail).toMatch(/^This is .*, not Trino's or Presto's QueryInfo/);
    await ann.put(`${path}/profile/full`, realText(name));
    expect(await jobOf(ann)).toMatchObject({
      state: 'completed',
      sql: expect.stringContaining('SELECT'),
    });
    const [finding] = (await ann.get(`${path}/diagnosis`)).body.findings;
    expect(finding.kind).toBe(kind);
    const { plan } = (await ann.get(`${path}/profile`)).body;
    expect(plan).toMatch(new RegExp(`^${finding.operator} +${finding.operatorType}\\(`, 'm'));
  });

  it('cannot be judged with no profile', async () => {
    const ann = (await startSluice()).as('ann');
    await ann.post('/v1/leases', { jobId: 'job' });
    const unjudged = { findings: [], cannotJudge: expect.stringContaining('cannot judge') };
    expect((await ann.get(`${path}/diagnosis`)).body).toMatchObject(unjudged);
    expect((await openBundle(ann, 'job')).json('diagnosis.json')).toMatchObject(unjudged);
  });
});

describe("Trino's event listener", () => {
  const post = (server, event) => server.service.post('/v1/events/trino', event);

  it('fills history, usage and profiles, once however often it posts', async () => {
    const server = await startSluice();
    const event = realJson('trino-event/tuned/queue-wait.group.json');
    const createdAt = Date.now() - 3_600_000;
    event.createTime = new Date(createdAt).toISOString();
    event.endTime = new Date(createdAt + 3000).toISOString();
    const jobId = event.metadata.queryId;
    for (const _ of [1, 2]) expect((await post(server, event)).body).toEqual({ jobId });

    const ann = server.as('ann');
    const told = {
      user: 'ann',
      queue: 'global.adhoc',
      createdAt: event.createTime,
      waitMs: 2794,
      runMs: 206,
    };
    expect(await jobOf(ann, jobId)).toMatchObject({ ...told, state: 'completed' });
    const { findings } = (await ann.get(`${attemptPath(jobId)}/diagnosis`)).body;
    expect(findings).toMatchObject([
      { kind: 'queue-wait', advice: expect.stringContaining('resource group') },
    ]);
    await server.cleanUp();
    const usage = await server.admin.get(
      `/v1/usage?by=queue&from=${new Date(createdAt - 7_200_000).toISOString()}`,
    );
    expect(usage.body.rows).toMatchObject([
      { key: 'global.adhoc', queries: 1, slotSeconds: expect.closeTo(0.206) },
    ]);
  });

  it('passes over the events of a start and of a split, and refuses other JSON', async () => {
    const server = await startSluice();
    const created = { metadata: { queryId: 'q', queryState: 'QUEUED' }, context: { user: 'ann' } };
    for (const event of [created, { queryId: 'q', taskId: '0' }]) {
      expect(await post(server, event)).toMatchObject({ status: 200, text: '{}' });
    }
    const unnamed = { metadata: { queryId: '../q', queryState: 'FAILED' }, context: {} };
    expect((await post(server, unnamed)).body.detail).toContain('valid metadata.queryId');
    expect((await post(server, profile())).body.detail).toBe("This is not an event of Trino's.");
    expect(await listed(server.admin, '')).toEqual([]);
  });
});
