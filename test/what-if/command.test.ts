import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { granted, oneQueue, release } from '../admission/lease-calls.ts';
import { cliBesideServer, cliIn } from '../cli/support.ts';

it("replays the server's own history under two configurations", async () => {
  const { server, cwd, sluice, start } = await cliBesideServer(oneQueue({ limit: 2 }));
  const ann = server.as('ann');
  const leases = [await granted(ann), await granted(ann)];
  server.clock.advance(10_000);
  for (const lease of leases) await release(ann, lease);
  await writeFile(join(cwd, 'a.yaml'), 'queues: { q: { limit: 2 } }');
  await writeFile(join(cwd, 'b.yaml'), 'queues: { q: { limit: 1 } }');

  const { child, ended } = start('simulate - --config a.yaml --config b.yaml --json'.split(' '));
  child.stdin.end((await sluice('jobs', '--json')).stdout);
  const { configs } = JSON.parse((await ended).stdout);
  expect(configs.map(({ queues: [q] }) => [q.name, q.ran, q.waited])).toEqual([
    ['q', 2, 0],
    ['q', 2, 1],
  ]);
});

it('replays a job in the queue that it asked for, though a rule gave it a priority', async () => {
  const config = {
    queues: { etl: { limit: 1, direct: true } },
    rules: [{ name: 'all', priority: 1 }],
  };
  const { server, cwd, sluice } = await cliBesideServer(config);
  const ann = server.as('ann');
  await release(ann, await granted(ann, { queue: 'etl', cost: 0 }));
  await writeFile(join(cwd, 'a.json'), JSON.stringify(config));
  await writeFile(join(cwd, 'log.json'), (await sluice('jobs', '--json')).stdout);
  const { stdout } = await sluice('simulate', 'log.json', '--config', 'a.json', '--json');
  expect(JSON.parse(stdout).configs[0].queues).toMatchObject([{ name: 'etl', ran: 1 }]);
});

it('says which rules and limits need what the log lacks, and reads it from --column', async () => {
  const { cwd, sluice } = await cliIn();
  await writeFile(
    join(cwd, 'log.csv'),
    'start_s,duration_s,login,ms_in_queue\n1,2,ann,5\n1,2,bob,5',
  );
  const rules = [{ name: 'boss', when: { user: 'ann' }, priority: 1 }];
  await writeFile(
    join(cwd, 'a.json'),
    JSON.stringify({ queues: { SMALL: { perUserLimit: 1 } }, rules }),
  );
  const replay = (...words) => sluice('simulate', 'log.csv', '--config', 'a.json', ...words);
  const [blind, mapped, wrong] = await Promise.all([
    replay(),
    replay(...'--column user=Login --column wait=ms_in_queue --duration-unit ms'.split(' ')),
    replay('--column', 'person=login'),
  ]);
  for (const note of [
    'No user: 2 queries',
    'No cost or expected time: 2 queries',
    'The rule "boss" matches on user, which the log lacks',
    "queues.SMALL.perUserLimit needs each query's user",
    'If "ms_in_queue" is that wait',
  ]) {
    expect(blind.stdout).toContain(note);
  }
  expect(mapped.stdout).toMatch(/^2 queries of 2 users.*"duration_s" less "ms_in_queue"/s);
  expect(mapped.stdout).not.toContain('lacks');
  expect(wrong.stderr).toContain('like user=login, for one of submitted, start');
});

it('keeps names as text, says what it assumes, and never writes over its log', async () => {
  const { cwd, sluice } = await cliIn();
  await writeFile(join(cwd, 'log.csv'), 'start_s,run_s,user\n1,2,<img src=x>\x1b[2J');
  const { stdout } = await sluice('simulate', 'log.csv', '--html', 'page.html');
  expect(stdout).toContain('<img src=x>\\u001b[2J');
  expect(stdout).toContain('Run times do not change with load');
  const page = await readFile(join(cwd, 'page.html'), 'utf8');
  expect(page).toContain('&#60;img src=x&#62;');
  expect(page).not.toContain('<img');
  const refused = await sluice('simulate', 'log.csv', '--html', './log.csv');
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('one of the inputs')]);
});
