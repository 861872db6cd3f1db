import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { pgProgram } from '../../engines/postgres.ts';
import { watchCpu } from '../processes.ts';
import { bodyOf } from '../rig.ts';

export const pgbench = (postgres, { port }, args) =>
  promisify(execFile)(pgProgram('pgbench'), args, { env: postgres.env(port) });

export async function selects(postgres, way, { clients, seconds }) {
  const cpu = watchCpu(way.pid ? { relay: [way.pid] } : {});
  const args = ['-n', '-S', '-c', String(clients), '-T', String(seconds)];
  const { stdout } = await pgbench(postgres, way, args);
  const perSecond = Number(/tps = ([\d.]+)/.exec(stdout)[1]);
  return { perSecond, meanMicroseconds: (1e6 * clients) / perSecond, ...cpu() };
}

/** A million rows of 1 kB, which psql reads and throws away. */
export async function largeResult(postgres, way) {
  const sql = "COPY (SELECT repeat('x', 993), generate_series(1, 1000000)) TO STDOUT";
  const memory = way.watchMemory?.();
  const startedAt = performance.now();
  const options = { env: postgres.env(way.port), stdio: ['ignore', 'ignore', 'inherit'] };
  const [code] = await once(spawn(pgProgram('psql'), ['-Xc', sql], options), 'exit');
  if (code !== 0) throw new Error('psql failed.');
  const mbPerSecond = 1e6 / (performance.now() - startedAt);
  return { mbPerSecond, beforeMb: memory?.beforeMb, peakMb: memory?.peakMb() };
}

/** 2,000 clients each send a query to a paused queue, and wait for five seconds. */
export async function manyWaiting({ postgres, proxy, admin }) {
  const connect = () => postgres.connect({ port: proxy.port });
  const memory = proxy.watchMemory();
  const clients = await pMap(Array(2000).keys(), connect, { concurrency: 20 });
  bodyOf(await admin.post('/v1/queues/SMALL/pause', {}));
  await delay(1500);
  const answers = Promise.all(clients.map((client, n) => client.query(`SELECT ${n}`)));
  await delay(2000);
  const cpu = watchCpu({ proxy: [proxy.pid] });
  await delay(3000);
  const waiting = Number(/^sluice_proxy_waiting (\d+)/m.exec(await proxy.metrics())[1]);
  const use = cpu();
  bodyOf(await admin.post('/v1/queues/SMALL/resume', {}));
  await answers;
  const peakMb = memory.peakMb();
  await Promise.all(clients.map((client) => client.end()));
  return { waiting, peakMb, ...use };
}
