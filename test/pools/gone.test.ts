import { expect, it } from 'vitest';
import { startPools, startSharedPools } from './start-pools.ts';

it('remembers the last three engines of a slot in use, for ten minutes', async () => {
  const { tom, pass, cleanUp, poolItems } = await startSharedPools();
  for (const error of ['one', 'two', 'three', 'four']) {
    await tom.stopped(await tom.start(), { error });
    pass(1);
  }
  const live = await tom.start();
  const { gone } = (await tom.http.get('/v1/engines?state=gone')).body;
  expect(gone.map(({ error }) => error).sort()).toEqual(['four', 'three', 'two']);

  pass(600);
  await tom.heartbeat(live);
  await cleanUp();
  expect(JSON.stringify(await poolItems())).not.toContain('gone:');
  expect(await tom.list()).toHaveLength(1);
});

it('pages through those that have gone, each once, and lets them take no place of a live one', async () => {
  const { tom } = await startPools();
  for (const subdomain of ['a', 'b', 'c']) {
    await tom.stopped(await tom.start({ subdomain }), { error: subdomain });
    await tom.start({ subdomain });
  }
  const first = (await tom.http.get('/v1/engines?limit=2')).body;
  const second = (await tom.http.get(`/v1/engines?limit=2&cursor=${first.nextCursor}`)).body;
  expect([first.engines.length, second.engines.length, second.nextCursor]).toEqual([
    2,
    1,
    undefined,
  ]);
  const gone = [first, second].flatMap((page) => page.gone ?? []);
  expect(gone.map(({ error }) => error).sort()).toEqual(['a', 'b', 'c']);
});

it('follows one engine by its id while it runs, is silent and has gone, for its tenant alone', async () => {
  const { tom, as, pass } = await startPools({ heartbeatTimeoutSeconds: 30 });
  const engine = await tom.start();
  const path = `/v1/engines?engineId=${engine.engineId}`;
  const listed = async () => (await tom.http.get(path)).body;
  expect(await listed()).toMatchObject({ engines: [{ state: 'ready' }] });
  pass(50);
  expect(await listed()).toMatchObject({ engines: [], silent: [{ overdueMs: 20_000 }] });
  await tom.stopped(engine, { error: 'no memory' });
  await tom.start();
  expect(await listed()).toMatchObject({ engines: [], gone: [{ error: 'no memory' }] });
  expect((await as('eve').http.get(path)).status).toBe(404);
  expect((await tom.http.get('/v1/engines?engineId=nonsense')).status).toBe(404);
});

it("marks an engine's error that it has cut", async () => {
  const { tom } = await startPools();
  const error = 'no memory '.repeat(300);
  await tom.stopped(await tom.start(), { error });
  const { gone } = (await tom.http.get('/v1/engines')).body;
  expect(gone[0].error).toBe(`${error.slice(0, 2000)}… [cut short]`);
});
