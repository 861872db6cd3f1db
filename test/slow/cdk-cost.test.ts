import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import {
  granted,
  oneQueue,
  putConfig,
  queued,
  release,
  renew,
  states,
} from '../admission/lease-calls.ts';
import { dollarsPerMillion } from '../bench/prices.ts';
import { storeMeter } from '../bench/store-meter.ts';
import { inTurn } from '../support/repeat.ts';
import { startSharedStore } from '../support/shared-store.ts';

const fields = (sqlBytes = 200) => ({
  jobId: randomUUID(),
  holder: 'coordinator-1.example.com:4711:a1b2',
  sql: 'SELECT 1 '.repeat(sqlBytes).slice(0, sqlBytes),
});

const query =
  (sqlBytes) =>
  async ({ user }) =>
    release(user, await granted(user, fields(sqlBytes)), { outcome: 'completed' });

async function waitingQuery({ user, leases: [holder] }) {
  const waiter = await queued(user, fields());
  await release(user, holder, { outcome: 'completed' });
  await renew(user, waiter);
}

function renewal({ user, leases, clock }) {
  clock.advance(16_000);
  return states(user, leases);
}

const poll = ({ user, leases }) => renew(user, leases.at(-1));

const cases = [
  { name: 'A query, alone in its queue', calls: 2, work: query() },
  { name: 'A query beside 99 others', running: 99, calls: 2, work: query() },
  { name: 'A query with 4 KB of SQL', calls: 2, work: query(4096) },
  { name: 'A query that waits, and asks once more', limit: 1, calls: 3, work: waitingQuery },
  { name: 'A renewal', work: renewal },
  { name: 'A renewal of 100 leases in one call', running: 100, work: renewal },
  { name: "A waiter's poll, near the front", limit: 1, waiting: 1, work: poll },
  { name: "A waiter's poll, 100 from the front", limit: 1, waiting: 100, work: poll },
];

/** Meters the table, but for the configuration, which a function reads by the clock and not by the call. */
function meterOf(proxy) {
  const meter = storeMeter();
  proxy.intercept = async ({ action, text }, forward) => {
    const [input, reply] = [JSON.parse(text), await forward()];
    if (input.Key?.pk.S !== 'config') meter.record(action, input, JSON.parse(reply.body));
    return reply;
  };
  return meter;
}

it('docs/cost.md has the reads of an idle cleanup', async () => {
  const store = await startSharedStore();
  const meter = meterOf(store.proxy);
  const sluice = await store.startServer();
  meter.read();
  await sluice.cleanUp();
  const { readUnits, writeUnits } = meter.read();
  const page = readFileSync(join(import.meta.dirname, '../../docs/cost.md'), 'utf8');
  expect(writeUnits).toBe(0);
  expect(/(\d+) read units each/.exec(page)[1]).toBe(`${Math.ceil(readUnits)}`);
});

it('docs/cost.md has the bill for counting one query a minute', async () => {
  const store = await startSharedStore();
  const meter = meterOf(store.proxy);
  const sluice = await store.startServer();
  await putConfig(sluice.admin, oneQueue({ limit: 1 }));
  async function unitsOfMinute() {
    await query()({ user: sluice.as('ann') });
    store.clock.advance(60_000);
    meter.read();
    await sluice.cleanUp();
    return meter.read();
  }
  const minutes = await inTurn(60, unitsOfMinute);
  await sluice.cleanUp();
  const mean = (name) => minutes.reduce((sum, units) => sum + units[name], 0) / 60;
  const [writes, reads] = [mean('writeUnits'), mean('readUnits') - meter.read().readUnits];
  const dollars = writes * dollarsPerMillion.writeUnit + reads * dollarsPerMillion.readUnit;
  const page = readFileSync(join(import.meta.dirname, '../../docs/cost.md'), 'utf8');
  // The hour may span two days, which takes one more write.
  expect(Number(/At one query a minute, that is \$([\d.]+)/.exec(page)[1])).toBeCloseTo(dollars, 1);
});

it.each(cases)('docs/cost.md has the bill for $name', async (scenario) => {
  const { name, limit = 100, running = 1, waiting = 0, calls = 1, work } = scenario;
  // Time stands still, so that no lease needs renewing sooner on a slow machine. A round time takes
  // fewer bytes to store, so this is none.
  vi.useFakeTimers({ toFake: ['Date'], now: 1_798_765_432_123 });
  onTestFinished(() => vi.useRealTimers());
  const store = await startSharedStore();
  const meter = meterOf(store.proxy);
  const sluice = await store.startServer();
  await putConfig(sluice.admin, oneQueue({ limit }));
  const user = sluice.as('arn:aws:iam::111122223333:role/analysts');
  const leases = [
    ...(await inTurn(running, () => granted(user, fields()))),
    ...(await inTurn(waiting, () => queued(user, fields()))),
  ];
  // On Lambda, the function that takes a call has seldom just seen the gate.
  store.clock.advance(1500);

  meter.read();
  await work({ user, leases, clock: store.clock });
  const { requests, writeUnits, indexWriteUnits, readUnits } = meter.read();
  const dollars =
    calls * dollarsPerMillion.call() +
    writeUnits * dollarsPerMillion.writeUnit +
    readUnits * dollarsPerMillion.readUnit;
  const units = [writeUnits - indexWriteUnits, indexWriteUnits, readUnits];
  const row = [name, calls, requests, ...units, `$${dollars.toFixed(2)}`];
  const page = readFileSync(join(import.meta.dirname, '../../docs/cost.md'), 'utf8');
  expect(
    page
      .replaceAll(/ +/g, ' ')
      .split('\n')
      .find((line) => line.startsWith(`| ${name} |`)),
  ).toBe(`| ${row.join(' | ')} |`);
});
