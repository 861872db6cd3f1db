/** A shop's orders, and the people who query them. */

import { setTimeout as sleep } from 'node:timers/promises';
import { DuckDBInstance } from '@duckdb/node-api';
import type { Query } from './gateway.ts';

export type Send = (query: Query) => Promise<unknown>;

const dashboard = {
  user: 'dashboard',
  sql: 'SELECT region, sum(amount) AS sales FROM orders GROUP BY region ORDER BY region',
};
const heavy = `SELECT count(*) AS pairs FROM orders a JOIN orders b USING (store)
  WHERE a.amount + b.amount > 150`;
const light = 'SELECT store, count(*) AS orders FROM orders GROUP BY store ORDER BY 2 DESC LIMIT 5';
const broken = 'SELECT CAST(region AS INTEGER) FROM orders';
const analyst = (index: number) => `analyst-${(index % 4) + 1}`;

export async function createOrders(path: string): Promise<void> {
  const database = await DuckDBInstance.create(path);
  const connection = await database.connect();
  await connection.run(`CREATE TABLE orders AS SELECT
      range % 10000 AS store, hash(range) % 10000 / 100 AS amount,
      ['europe', 'americas', 'asia'][range % 3 + 1] AS region
    FROM range(1000000)`);
  connection.closeSync();
  database.closeSync();
}

/** Times the dashboard's query, again and again, while a burst of heavy queries runs to its end. */
export async function measureBurst(send: Send, heavyQueries: number) {
  // The dashboard is already open when the burst comes.
  await timeDashboard(send, sleep(1000));
  const startedAt = performance.now();
  const burst = Promise.all(
    Array.from({ length: heavyQueries }, async (_, index) => {
      await send({ user: analyst(index), sql: heavy });
      return performance.now() - startedAt;
    }),
  );
  const [heavyMs, dashboardMs] = await Promise.all([burst, timeDashboard(send, burst)]);
  return { heavyMs, dashboardMs };
}

/** Sends the dashboard's query until `period` settles, and gives each one's time. */
export async function timeDashboard(send: Send, period: Promise<unknown>): Promise<number[]> {
  let isOver = false;
  Promise.allSettled([period]).then(() => (isOver = true));
  const timesMs = [];
  while (!isOver) {
    const sentAt = performance.now();
    await send(dashboard);
    timesMs.push(performance.now() - sentAt);
    await sleep(25);
  }
  return timesMs;
}

/** Keeps the dashboard and some analysts at work until the signal aborts. Some of their queries fail. */
export async function liveTraffic(send: Send, people: number, signal: AbortSignal): Promise<void> {
  async function keepSending(user: string, statements: string[], pauseMs: number) {
    while (!signal.aborted) {
      const sql = statements[Math.floor(Math.random() * statements.length)] ?? '';
      // A failure, a refusal or a revocation is in the console, and its user carries on.
      await send({ user, sql }).catch(() => {});
      await sleep(2 * Math.random() * pauseMs, undefined, { signal }).catch(() => {});
    }
  }
  const mix = [heavy, heavy, heavy, heavy, light, light, broken];
  await Promise.all([
    keepSending(dashboard.user, [dashboard.sql], 100),
    ...Array.from({ length: people }, (_, index) => keepSending(analyst(index), mix, 1000)),
  ]);
}
