// Sluice beside a live Trino and a live Postgres. The saved outputs in test/profiles cover the findings.
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openBundle } from '../bundles/open-bundle.ts';
import { attemptPath } from '../profiles/fixtures.ts';
import { diagnosisOf } from '../profiles/real-files.ts';
import { startSluice } from '../support/sluice.ts';
import { pgProgram, startPostgres } from './postgres.ts';
import { startTrino } from './trino.ts';

it("takes a query from Trino's event listener, set up as the docs say", {
  timeout: 500_000,
}, async () => {
  const server = await startSluice();
  const listener = [
    'event-listener.name=http',
    'http-event-listener.log-completed=true',
    `http-event-listener.connect-ingest-uri=${server.url}/v1/events/trino`,
    `http-event-listener.connect-http-headers=Authorization:Bearer ${await server.service.token}`,
    'http-event-listener.connect-retry-count=3',
  ];
  const trino = await startTrino({
    plugins: ['http-event-listener'],
    files: { 'etc/event-listener.properties': listener.join('\n') },
  });
  onTestFinished(trino.stop);

  const sql =
    "SELECT sum(nationkey / (regionkey - regionkey)) FROM tpch.tiny.nation WHERE comment <> 'Zanzibar'";
  const { id } = await trino.query(sql, { 'x-trino-user': 'ann' }).catch((error) => error);
  const ann = server.as('ann');
  const told = { user: 'ann', queue: 'global', state: 'failed', sql };
  await vi.waitFor(
    async () => expect((await ann.get(`/v1/jobs/${id}`)).body).toMatchObject(told),
    60_000,
  );
  const [finding] = (await ann.get(`${attemptPath(id)}/diagnosis`)).body.findings;
  expect(finding).toMatchObject({
    kind: 'failure',
    summary: expect.stringContaining('DIVISION_BY_ZERO'),
  });
  const bundle = await openBundle(ann, id);
  expect(bundle.json('trino_attempt_0.json').metadata.queryId).toBe(id);
  expect(bundle.all).not.toContain('Zanzibar');
});

it("reads Postgres's plan as psql prints it, and from each format of its log", async () => {
  const postgres = await startPostgres({
    settings: {
      work_mem: '64kB',
      logging_collector: 'on',
      log_destination: 'stderr,csvlog,jsonlog',
      log_filename: 'server.log',
      session_preload_libraries: 'auto_explain',
      'auto_explain.log_analyze': 'on',
      'auto_explain.log_format': 'json',
    },
  });
  onTestFinished(postgres.stop);
  const psql = async (...words) =>
    (await promisify(execFile)(pgProgram('psql'), ['-X', ...words], { env: postgres.env() }))
      .stdout;
  const sort = 'SELECT md5(i::text) FROM generate_series(1, 20000) i ORDER BY 1 OFFSET 20000';
  const expectSpill = (text) =>
    expect(diagnosisOf(text).findings).toContainEqual(
      expect.objectContaining({ kind: 'spill', operatorType: 'Sort' }),
    );

  for (const style of [[], ['-At'], ['--csv']]) {
    expectSpill(await psql(...style, '-c', `EXPLAIN (ANALYZE, FORMAT JSON) ${sort}`));
  }
  await psql('-c', 'SET auto_explain.log_min_duration = 0', '-c', sort);
  for (const name of ['server.log', 'server.csv', 'server.json']) {
    await vi.waitFor(
      async () => expectSpill(await readFile(join(postgres.folder, 'data/log', name), 'utf8')),
      10_000,
    );
  }
});
