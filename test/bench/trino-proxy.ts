import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { startTrino } from '../engines/trino.ts';
import { watchCpu } from './processes.ts';
import { startProxyProcess } from './proxy-process.ts';
import { bodyOf, percentile, startRig } from './rig.ts';

const short = 'SELECT name FROM tpch.tiny.nation WHERE nationkey = 7';
const heavy = 'SELECT sum(length(comment)) FROM tpch."sf0.3".lineitem';
const config = { slowSeconds: 0.3, queues: { LARGE: { limit: 1 } } };

/** `sluice proxy trino` as a process, beside a direct connection to the same Trino. It needs Linux. */
export async function benchTrinoProxy({ hopMs }) {
  const files = { 'etc/catalog/blackhole.properties': 'connector.name=blackhole' };
  const trino = await startTrino({ plugins: ['blackhole'], files });
  const rig = await startRig({ hopMs, config });
  const admin = rig.as('admin', ['sluice-admins']);
  const toSluice = ['--url', rig.url, '--token', await admin.token];
  const proxy = await startProxyProcess(['trino', '--upstream', trino.url, ...toSluice]);
  const urls = { direct: trino.url, proxy: `http://127.0.0.1:${proxy.port}` };
  try {
    await compare(urls, 100);
    const busy = await compare(urls, 150);
    const result = await largeResult(urls, proxy);
    return {
      short: { busy, quiet: await compare(urls, 20, 400) },
      result,
      dashboard: { direct: await dashboard(urls.direct), proxy: await dashboard(urls.proxy) },
      waiting: await manyWaiting(urls.proxy, proxy, admin),
    };
  } finally {
    await proxy.stop();
    rig.stop();
    await trino.stop();
  }
}

/** The median times of a short query, which goes each way in turn. Pauses keep the proxy from keeping a slot. */
async function compare(urls, pairs, pauseMs = 0) {
  const times = { direct: [], proxy: [] };
  for (let n = 0; n < pairs; n++) {
    for (const way of n % 2 ? ['direct', 'proxy'] : ['proxy', 'direct']) {
      if (pauseMs) await delay(pauseMs / 2);
      times[way].push((await run(urls[way], short)).ms);
    }
  }
  return { directMs: percentile(times.direct, 0.5), proxyMs: percentile(times.proxy, 0.5) };
}

/** Five short queries a second for 20 s, beside 12 clients that each repeat a scan. All are one user's. */
async function dashboard(url) {
  const { ms: aloneMs } = await run(url, heavy);
  const over = new AbortController();
  const scans = Array.from({ length: 12 }, async () => {
    while (!over.signal.aborted) await run(url, heavy, over.signal);
  });
  await delay(2000);
  const runs = [];
  while (runs.length < 100) {
    runs.push(run(url, short));
    await delay(200);
  }
  const times = (await Promise.all(runs)).map(({ ms }) => ms);
  over.abort();
  await Promise.all(scans);
  await delay(1000);
  return { scanAloneMs: aloneMs, medianMs: percentile(times, 0.5), p99Ms: percentile(times, 0.99) };
}

async function largeResult(urls, proxy) {
  const create = (name, pages) => `CREATE TABLE blackhole.default.${name} (text varchar) WITH (
    split_count = 1, pages_per_split = ${pages}, rows_per_page = 500, field_length = 1000)`;
  await run(urls.direct, create('tenth', 200));
  await run(urls.direct, create('whole', 2000));
  async function read(way, table) {
    const { peakMb } = proxy.watchMemory();
    const { bytes, ms } = await run(urls[way], `SELECT * FROM blackhole.default.${table}`);
    return { mb: bytes / 1e6, mbPerSecond: bytes / 1000 / ms, proxyPeakMb: peakMb() };
  }
  const tenth = await read('proxy', 'tenth');
  return { direct: await read('direct', 'whole'), proxy: await read('proxy', 'whole'), tenth };
}

/** Each waiter polls on a connection of its own. */
async function manyWaiting(url, proxy, admin) {
  bodyOf(await admin.post('/v1/queues/SMALL/pause', {}));
  const { peakMb } = proxy.watchMemory();
  const over = new AbortController();
  const waiters = [];
  while (waiters.length < 2000) {
    waiters.push(run(url, short, over.signal));
    if (waiters.length % 10 === 0) await delay(30);
  }
  await delay(2000);
  const cpu = watchCpu({ proxy: [proxy.pid] });
  await delay(4000);
  const { queued } = bodyOf(await admin.get('/v1/queues/SMALL'));
  const figures = { queued, peakMb: peakMb(), ...cpu() };
  over.abort();
  await Promise.all(waiters);
  return figures;
}

/** Runs a query without parsing its rows, so that the client is not what is measured. */
async function run(url, sql, signal) {
  const startedAt = performance.now();
  let page = await call('POST', `${url}/v1/statement`, sql);
  let bytes = 0;
  while (page.nextUri) {
    page = await call(signal?.aborted ? 'DELETE' : 'GET', page.nextUri);
    bytes += page.bytes;
  }
  if (page.start.includes('"error":')) throw new Error(page.start);
  return { ms: performance.now() - startedAt, bytes };
}

const agent = new Agent({ keepAlive: true, maxFreeSockets: 4096 });

async function call(method, url, body) {
  const sent = request(url, { method, agent, headers: { 'x-trino-user': 'bench' } }).end(body);
  const [reply] = await once(sent, 'response');
  let [start, bytes] = ['', 0];
  for await (const chunk of reply) {
    if (start.length < 8000) start += chunk.toString('latin1', 0, 8000);
    bytes += chunk.length;
  }
  if (reply.statusCode >= 300) throw new Error(`${reply.statusCode}: ${start}`);
  return { start, bytes, nextUri: /"nextUri":"([^"]*)"/.exec(start)?.[1] };
}
