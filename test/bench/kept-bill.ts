import { marshall } from '@aws-sdk/util-dynamodb';
import { settingsSchema } from '../../shared/platform/settings.ts';
import { QueryLog } from '../../shared/usage/log/query-log.ts';
import { UsageCounter } from '../../shared/usage/rollup/usage-counter.ts';
import { onSite } from '../kept/virtual-site.ts';
import { dollarsPerMillion as price } from './prices.ts';
import { storeMeter } from './store-meter.ts';
import { fleetRunMs } from './workloads.ts';

const minuteMs = 60_000;
const request = { user: 'ann', sql: 'SELECT 1 '.repeat(22) };
/** A `sync` makes several round trips, so it is taken to last twice as long as other calls. */
const syncMs = 40;

const fleet = (count) => Math.round(fleetRunMs(count));
const atRandom =
  (rate, minutes, runMs = fleet) =>
  (site, gateway, options) =>
    site.openLoop(gateway, rate, minutes * minuteMs, runMs, options);

const inBursts = (size) => async (site, gateway, options) => {
  for (let count = 0; count < 10 * size; count++) {
    void site.query(gateway, fleet(count), options);
    if (count % size === size - 1) await site.sleep(minuteMs);
  }
};

const loads = {
  '1 a minute': atRandom(1 / 60, 60),
  '1 a second': atRandom(1, 5),
  '2 a second': atRandom(2, 4),
  '3 a second': atRandom(3, 3),
  '10 a second': atRandom(10, 2),
  '100 a second': atRandom(100, 1),
  '10 at once, each minute': inBursts(10),
  '20 at once, each minute': inBursts(20),
  '3 a second, all of 5 s': atRandom(3, 3, 5000),
  '5 a second, all of 5 s': atRandom(5, 2, 5000),
};

/**
 * Dollars for a million queries of the fleet mix, at one gateway, with a limit of 200.
 * It counts calls, the table's units and the bucket's requests, for the log and usage too.
 */
export async function keptBills() {
  const bills = {};
  for (const [name, load] of Object.entries(loads)) {
    const [kept, withCalls] = [await billOf(load, false), await billOf(load, true)];
    bills[name] = { keptDollars: kept, callsDollars: withCalls, ratio: kept / withCalls };
  }
  return bills;
}

async function billOf(load, alone) {
  const { site, gateway, meter } = await onSite(
    { servers: 1, queues: { SMALL: { limit: 200 } } },
    async (site) => {
      const [gateway, meter] = [site.gateway(), meterTable(site.world.table)];
      await load(site, gateway, { ...request, alone });
      await site.sleep(minuteMs);
      return { site, gateway, meter };
    },
  );
  const { puts, gets } = await countUsage(site, [...gateway.batches.values()]);
  const { readUnits, writeUnits } = meter.read();
  const calls = gateway.calls.alone * price.call() + gateway.calls.sync * price.call(syncMs);
  const table = readUnits * price.readUnit + writeUnits * price.writeUnit;
  return (calls + table + puts * price.objectPut + gets * price.objectGet) / site.runs.length;
}

/** Compressing takes real time, so batches are stored and counted afterwards, a minute at a time. */
async function countUsage({ world }, batches) {
  const objects = new Map();
  const counts = { puts: 0, gets: 0 };
  const bucket = {
    put: async (key, body) => void (++counts.puts && objects.set(key, body)),
    get: async (key) => ++counts.gets && objects.get(key),
    delete: async (key) => void objects.delete(key),
  };
  let now = world.startedAt;
  const platform = {
    table: new Proxy(world.table, {
      get:
        (table, call) =>
        async (...input) =>
          table[call](...input),
    }),
    clock: { now: () => now },
    random: world.random,
    log: console,
    settings: settingsSchema.parse({ tableName: 'simulated', bucketName: 'simulated' }),
  };
  const [log, usage] = [new QueryLog(platform, bucket), new UsageCounter(platform, bucket)];
  while (now < world.time.now()) {
    now += minuteMs;
    while (batches[0]?.startsAt < now) await log.store(batches.shift());
    await usage.sweep();
  }
  return counts;
}

/** Shows a table in memory to the meter, as the requests that DynamoDB would have got. */
function meterTable(table) {
  const meter = storeMeter();
  const wire = (item) => item && marshall(item, { removeUndefinedValues: true });
  const failed = { __type: 'failed' };
  const keyOf = ({ pk, sk }) => wire({ pk, sk });
  const consistent = { ConsistentRead: true };
  const requests = {
    get: (_key, item) => ['GetItem', consistent, { Item: wire(item) }],
    getMany: (keys, items) => [
      'BatchGetItem',
      { RequestItems: { table: { ...consistent, Keys: keys } } },
      { Responses: { table: items.map(wire) } },
    ],
    query: ({ index }, { items }) => [
      'Query',
      { ConsistentRead: !index },
      { Items: items.map(wire) },
    ],
    put: (item, held) => ['PutItem', { Item: wire(item) }, held ? {} : failed],
    update: (key, item) => [
      'UpdateItem',
      { Key: keyOf(key) },
      item ? { Attributes: wire(item) } : failed,
    ],
    delete: (key, item) => ['DeleteItem', { Key: keyOf(key) }, item ? {} : failed],
  };
  // The table's methods call each other.
  let isInside = false;
  for (const [call, asRequest] of Object.entries(requests)) {
    const real = table[call].bind(table);
    table[call] = (...input) => {
      if (isInside) return real(...input);
      isInside = true;
      const result = real(...input);
      isInside = false;
      meter.record(...asRequest(input[0], result));
      return result;
    };
  }
  return meter;
}
