import { describe, expect, it } from 'vitest';
import { createAdmission } from '../../shared/admission/admission.ts';
import { configSchema } from '../../shared/config/config.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { ask, granted, oneQueue, queued, release, states } from '../admission/lease-calls.ts';
import { eventually, expectAccessible, open, openAs, startStill } from '../console/tab.ts';
import { aborted, clientOf, latch } from '../sdk/support.ts';
import { inTurn } from '../support/repeat.ts';
import { startSluice } from '../support/sluice.ts';

const iamUser = (name) => `arn:aws:sts::123456789012:assumed-role/DataEngineering/${name}`;
const column = (region, title) => region.locator(`td[data-label="${title}"]`).allInnerTexts();

/** The texts of the cells that do not show all that they hold. */
const cutCells = (region) =>
  region
    .locator('td')
    .evaluateAll((cells) =>
      cells
        .filter((td) => td.scrollWidth > td.clientWidth || td.scrollHeight > td.clientHeight + 1)
        .map((td) => td.textContent),
    );

describe('the line', () => {
  it('is in the order in which it will run, and can be read at any width', async () => {
    const server = await startStill(oneQueue({ limit: 12, fairShare: true }));
    const users = ['ann', 'bob', 'cy', 'dee'].map((name) => server.as(iamUser(name)));
    await inTurn(70, (i) =>
      ask(users[i < 12 ? i % 4 : Math.floor((i - 12) / 15)], { jobId: `j${i}` }),
    );
    const { page, region, rowsOf, textOf, press } = await open(server.consoleLink);
    await rowsOf('Waiting').toBe(50);
    await textOf('Waiting').toContain('Places are an estimate');
    const waiting = region('Waiting');
    expect(await column(waiting, 'Place')).toEqual([...Array(50).keys()].map((i) => `${i + 1}`));
    // Each user's slot comes back to them, as their queries end in turn.
    expect((await column(waiting, 'User')).slice(0, 8)).toEqual(
      ['ann', 'bob', 'cy', 'dee', 'ann', 'bob', 'cy', 'dee'].map((name) =>
        expect.stringMatching(new RegExp(`^(?!arn).*${name}$`)),
      ),
    );
    await rowsOf('Running').toBe(12);
    await page.getByRole('button', { name: 'Revoke job j11', exact: true }).waitFor();

    for (const width of [1280, 900, 390]) {
      await page.setViewportSize({ width, height: 900 });
      const last = waiting.locator('tbody tr').last();
      expect(await last.innerText()).toMatch(/50.*may run 12 at once/s);
      expect([await cutCells(waiting), await cutCells(region('Running'))]).toEqual([[], []]);
      const [panel, row] = await Promise.all(
        [region('Running'), region('Running').locator('tr').last()].map((each) =>
          each.boundingBox(),
        ),
      );
      expect(row.y + row.height).toBeLessThanOrEqual(panel.y + panel.height);
    }
    await expectAccessible(page);
    await press('Next', waiting);
    await eventually(async () => (await column(waiting, 'Place')).join()).toBe(
      '51,52,53,54,55,56,57,58',
    );
  });

  it('keeps the places of its second page right as it moves', async () => {
    const server = await startStill(oneQueue({ limit: 1 }));
    const ann = server.as('ann');
    const leases = await inTurn(54, async (i) => (await ask(ann, { jobId: `j${i}` })).body);
    const { region, textOf, rowsOf, press } = await open(server.consoleLink);
    await rowsOf('Waiting').toBe(50);
    await press('Next', region('Waiting'));
    await textOf('Waiting').toMatch(/\n51\s+ann\s+j51/);
    await inTurn(3, (i) => release(ann, leases[i]));
    await textOf('Waiting').toMatch(/\n48\s+ann\s+j51/);
  });
});

it('shows nested capacities, wide leases, and what gateways keep', async () => {
  const queues = {
    q: { limit: 8, direct: true, memoryPerSlotBytes: 1e9 },
    other: { limit: 8, direct: true },
    SMALL: { limit: 1 },
  };
  const capacities = {
    all: { limit: 10, shares: { team: 3, other: 1 } },
    team: { limit: 4, shares: { q: 2 } },
  };
  const server = await startSluice({ config: { queues, capacities } });
  await granted(server.as('ann'), { memoryBytes: 3e9, ttlSeconds: 600 });
  await queued(server.as('bob'), { slots: 2, ttlSeconds: 600 });
  const { page, region, textOf, visit } = await open(server.consoleLink);
  await visit('queues/q');
  await textOf('Running').toContain('3 slots, 3 GB');
  await textOf('Waiting').toMatch(/2 slots.*capacities.team.limit/s);
  const rows = await region('Shared capacity').locator('tbody tr').allInnerTexts();
  expect(rows.map((row) => row.replace(/\s+/g, ' ').trim())).toEqual([
    'all capacity 3 of 10 – 1 –',
    'team capacity 3 of 4 3 1 The waiters of q',
    'q 3 of 8 2 1 –',
    'other 0 of 8 1 0 –',
  ]);
  await expectAccessible(page);

  const { sluice } = clientOf(server, server.service, { keepSlots: true });
  const done = latch();
  const run = (work) => sluice.withLease({ user: 'ann' }, work);
  const hold = () => run(({ signal }) => Promise.race([done.opened, aborted(signal)]));
  // A gateway keeps slots only once it has been busy.
  await Promise.all(Array.from({ length: 20 }, () => run(() => {})));
  const held = Promise.all([...Array.from({ length: 8 }, () => run(() => {})), hold(), hold()]);
  await visit('queues/SMALL');
  await textOf('Gateways').toMatch(/\n\S+\s+1\s+1\s+1\s.*queues.SMALL.limit/s);
  await textOf('Waiting').toMatch(/local 1\s+ann/);
  await expectAccessible(page);
  done.open();
  await held;
  await sluice.close();
});

describe('stopping a query', () => {
  it('lets a user cancel their own, and spares a waiter that has since started', async () => {
    const server = await startStill(oneQueue({ limit: 1 }));
    const [ann, bob] = [server.as('ann'), server.as('bob')];
    const first = await granted(bob);
    const own = await inTurn(3, (i) => queued(ann, { jobId: `own${i}` }));
    const { page, press, dialog, textOf } = await openAs(server, ann);
    await press('Cancel job own1');
    await expectAccessible(page);
    await press('Stop the query', dialog);
    await textOf('Waiting').not.toContain('own1');

    // The page cannot hear of the start, so it is the server that refuses.
    await page.route('**/getLease', (route) => route.abort());
    await press('Cancel job own0');
    await release(bob, first);
    await press('Stop the query', dialog);
    await eventually(() => dialog.innerText()).toContain('was left to run');
    await page.unroute('**/getLease');
    await eventually(() => dialog.innerText()).toContain('It has started since you opened this');
    expect(await dialog.getByRole('button').allInnerTexts()).toEqual(['Close']);
    await press('Close', dialog);
    expect(await states(ann, own)).toEqual(['granted', 'revoked', 'queued']);

    await textOf('Running').toContain('own0');
    await press('Cancel job own0');
    await press('Stop the query', dialog);
    await textOf('Running').toContain('revoked');
    expect(await states(ann, own)).toEqual(['revoked', 'revoked', 'queued']);
  });
});

it('changes limits and pauses beside another admin, and loses nothing of theirs', async () => {
  const server = await startStill(oneQueue({ limit: 1 }));
  const [ann, cy] = [server.as('ann'), server.as('cy', ['sluice-admins'])];
  const leases = [await granted(ann), await queued(ann)];
  const { page, press, dialog, textOf, rowsOf } = await open(server.consoleLink);
  const inDialog = () => eventually(() => dialog.innerText());
  await rowsOf('Waiting').toBe(1);

  await press('Change limits');
  await dialog.getByLabel('Slots holds the line').fill('3');
  const changes = [
    { path: 'queues.q.limit', from: 1, to: 0 },
    { path: 'queues.q.maxQueued', from: null, to: 7 },
  ];
  await cy.post('/v1/config/queues/q/limits', { changes });
  await inDialog().toMatch(/cy last changed.*Slots: was 1, is now 0.*was no limit, is now 7/s);
  expect(await dialog.getByRole('button', { name: 'Save' }).count()).toBe(0);
  await expectAccessible(page);
  await press('Replace theirs with mine', dialog);
  await press('Save', dialog);
  await textOf().toContain('3 slots · 7 may wait');
  expect(await states(ann, leases)).toEqual(['granted', 'granted']);

  await press('Pause');
  await cy.post('/v1/queues/q/pause', { reason: 'an upgrade' });
  await inDialog().toContain('Paused by cy');
  await expectAccessible(page);
  await press('Pause', dialog);
  await dialog.waitFor({ state: 'detached' });
  await textOf().toMatch(/Paused by cy at .*\d: an upgrade\s+Paused by admin at /);

  const config = configSchema.parse(oneQueue({ limit: 5 }));
  const { liveConfig } = createAdmission(server.platform, new ConfigSource(server.platform));
  await liveConfig.adopt({ config, author: 'the stack', managed: true });
  await press('Change limits');
  await inDialog().toMatch(/The deployment owns the configuration.*queues.q.limit\s+5/s);
  expect(await dialog.locator('input').count()).toBe(0);
});
