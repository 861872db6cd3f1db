// Saves each case's QueryInfo and completed event, from a Trino of two nodes, or of one if
// TRINO_WORKERS is 0, as it was for the set `last`. See capture.ts.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listenOnLoopback } from '../../../infra/local/listen.ts';
import { startTrino } from '../trino.ts';
import { chosen, save, withBusyProcessor } from './capture.ts';
import { cases, setup } from './trino-cases.ts';

const events = new Map();
const listener = createServer(async (request, response) => {
  const event = await text(request);
  events.set(JSON.parse(event).metadata.queryId, event);
  response.end();
});
const group = (name, hardConcurrencyLimit) => ({
  name,
  hardConcurrencyLimit,
  maxQueued: 10,
  softMemoryLimit: '100%',
});

const trino = await startTrino({
  workers: Number(process.env.TRINO_WORKERS ?? 1),
  plugins: ['memory', 'blackhole', 'resource-group-managers', 'http-event-listener'],
  config: {
    'query.min-hash-partition-count': 2,
    'spiller-spill-path': 'spill',
    'max-spill-per-node': '2GB',
    'spiller-max-used-space-threshold': 1,
    'memory-revoking-threshold': 0.02,
    'memory-revoking-target': 0.01,
  },
  files: {
    'etc/catalog/memory.properties': 'connector.name=memory\nmemory.max-data-per-node=400MB',
    'etc/catalog/blackhole.properties': 'connector.name=blackhole',
    'etc/resource-groups.properties':
      'resource-groups.configuration-manager=file\nresource-groups.config-file=etc/groups.json',
    'etc/groups.json': JSON.stringify({
      rootGroups: [{ ...group('global', 10), subGroups: [group('adhoc', 1)] }],
      selectors: [{ group: 'global.adhoc' }],
    }),
    'etc/event-listener.properties': [
      'event-listener.name=http',
      'http-event-listener.log-completed=true',
      `http-event-listener.connect-ingest-uri=${await listenOnLoopback(listener, 0)}`,
    ].join('\n'),
  },
});

const run = ({ sql, session, headers }) =>
  trino.query(sql, {
    'x-trino-user': 'ann',
    'x-trino-catalog': 'memory',
    'x-trino-schema': 'default',
    ...(session && { 'x-trino-session': session }),
    ...headers,
  });

async function runCase(each) {
  if (each.busy) return withBusyProcessor(() => run(each));
  if (!each.queued) return run(each);
  const holder = run({ sql: 'SELECT sum(id) FROM blackhole.default.slow' });
  await sleep(500);
  return (await Promise.all([run(each), holder]))[0];
}

try {
  for (const sql of setup) await run({ sql });
  for (const [name, each] of chosen(cases)) {
    const { id } = await runCase(each).catch((error) => error);
    while (!events.has(id)) await sleep(50);
    const info = await fetch(`${trino.url}/v1/query/${id}`, { headers: { 'x-trino-user': 'ann' } });
    await save('trino', `${name}.json`, await info.text());
    if (/^(tuned|planted)/.test(name)) await save('trino-event', `${name}.json`, events.get(id));
  }
} finally {
  await trino.stop();
  listener.close();
}
