import { describe, expect, it } from 'vitest';
import { eventually, expectAccessible, open, startStill } from '../console/tab.ts';
import { standInLauncher } from '../launchers/stand-in.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { stillClock } from '../support/clocks.ts';
import { atOnce } from '../support/repeat.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';

/** The Pools view. `soon` reads a text, and between tries skips the page's wait for its next poll. */
async function openPools(server) {
  const tab = await open(server.consoleLink);
  const { page } = tab;
  await page.clock.install();
  await tab.visit('pools');
  const soon = (part) =>
    eventually(async () => {
      await page.clock.fastForward(5000);
      return String(await part.allInnerTexts());
    });
  const openTile = (name) => tab.region('Engines').getByRole('button', { name }).click();
  const actions = () => tab.dialog.getByRole('button').allInnerTexts();
  return { ...tab, soon, openTile, actions };
}

it("shows a launcher's engines as they wait, stay warm, crash and fail to launch", async () => {
  const standIn = standInLauncher(await scratchFolder());
  const launchers = {
    spark_sql: { ...standIn, warm: [{ user: 'ann', engines: 1 }] },
    slow: { ...standIn, ready: ['sh', '-c', 'exit 3'] },
    broken: { ...standIn, command: ['no-such-engine'] },
  };
  const server = await startSluice({ launchers, clock: stillClock() });
  const bob = poolCalls(server.as('bob'));
  const { endpoint } = await bob.connect();
  for (const engineType of ['SLOW', 'BROKEN']) await bob.acquire({ engineType });
  const { page, region, dialog, soon, openTile, actions, press } = await openPools(server);
  await soon(region('Engines')).toMatch(/ann.*ready.*warm.*bob.*managed.*exits with code 3/s);
  await soon(region('Out of service')).toMatch(
    /launch failed.*Next try in 1\.0 s.*no-such-engine/s,
  );

  await openTile(/^bob USER SPARK_SQL/);
  await soon(dialog).toMatch(/ready.*By a launcher/s);
  await fetch(`${endpoint}/crash`).catch(() => {});
  const output = 'connecting with password=****\nOOM killed';
  await soon(dialog).toContain('This engine has gone. It crashed.');
  await soon(dialog).toContain(output);
  expect(await actions()).toEqual(['Close']);
  await expectAccessible(page);
  await press('Close');
  await soon(region('Out of service')).toContain(output);
  await expectAccessible(page);
});

describe("an engine's dialog", () => {
  it('frees a lock, but never drains an engine that has registered, seen or not', async () => {
    const server = await startStill();
    const ann = poolCalls(server.as('ann'));
    const [seen, unseen, stuck] = await Promise.all(
      ['seen', 'unseen', 'stuck'].map((subdomain) => ann.acquire({ subdomain })),
    );
    const { page, dialog, soon, openTile, actions, press } = await openPools(server);
    await openTile(/ seen /);
    await soon(dialog).toContain('Free the lock');
    await ann.register(seen);
    await soon(dialog).toContain('This engine has registered');
    expect(await actions()).toEqual(['Close']);
    await press('Close');

    await openTile(/ unseen /);
    const registerFirst = (route) => ann.register(unseen).then(() => route.continue());
    await page.route('**/drainEngine', registerFirst, { times: 1 });
    await press('Free the lock');
    await soon(dialog).toContain('it was left alone');
    await soon(dialog).not.toContain('Free the lock');
    await press('Close');

    await openTile(/ stuck /);
    await press('Free the lock');
    await dialog.waitFor({ state: 'detached' });
    expect(await Promise.all([seen, unseen, stuck].map(ann.directive))).toEqual([
      'run',
      'run',
      'stop',
    ]);
  });

  it('says that an engine has fallen silent, and later that it is no longer known', async () => {
    const server = await startStill({ pools: { heartbeatTimeoutSeconds: 30 } });
    await poolCalls(server.as('ann')).start();
    const { dialog, region, soon, openTile } = await openPools(server);
    await openTile(/ready/);
    await dialog.waitFor();
    server.clock.advance(50_000);
    await soon(dialog).toContain('fallen silent. Its heartbeat is 20 s overdue');
    await soon(region('Out of service')).toMatch(/ann.*silent/s);
    server.clock.advance(3_600_000);
    await soon(dialog).toContain('There is no such engine now');
  });
});

it('keeps the page, the filter and the open engine in the address, and names each engine apart', async () => {
  const server = await startStill();
  const role = (n) => server.as(`arn:aws:iam::123456789012:role/team/analyst-${n % 4}`);
  await atOnce(8, (n) => poolCalls(role(n)).acquire({ subdomain: n < 4 ? 'a' : 'b' }));
  const { page, region, dialog, textOf, visit } = await open(server.consoleLink);
  await page.setViewportSize({ width: 390, height: 800 });
  await visit('pools');
  const tiles = page.locator('.tiles button');
  const names = async () =>
    (await tiles.allTextContents()).map((text) => text.split('launching')[0]);
  await eventually(async () => new Set(await names()).size).toBe(8);
  expect(await region('Engines').locator('h2').first().innerText()).toMatch(/^analyst-\d+$/);
  const { nextCursor } = (await server.admin.get('/v1/engines?limit=5')).body;
  await visit(`pools?page=2&cursor=${nextCursor}`);
  await eventually(() => tiles.count()).toBe(3);
  const [wanted] = await names();
  await page.getByRole('searchbox').fill(wanted);
  await tiles.first().click();
  await eventually(() => dialog.innerText()).toContain(wanted.split(' ')[0]);

  await visit('jobs');
  await dialog.waitFor({ state: 'detached' });
  await page.goBack();
  await eventually(() => dialog.innerText()).toContain('Free the lock');
  await page.goBack();
  await dialog.waitFor({ state: 'detached' });
  await textOf().toContain('Page 2');
  expect(await page.getByRole('searchbox').inputValue()).toBe(wanted);
  expect(await page.locator('main').evaluate(({ scrollWidth }) => scrollWidth)).toBeLessThanOrEqual(
    390,
  );
});
