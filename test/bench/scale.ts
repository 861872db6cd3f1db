import { everyPage } from '../support/every-page.ts';
import { httpCaller } from '../support/http-caller.ts';
import { attempt } from './attempt.ts';
import { stopAll } from './processes.ts';
import { bodyOf, secret, startRelay, startStore, withStillServer } from './rig.ts';
import { runCommands } from './scale-commands.ts';
import { callEngineRoutes, startEngines } from './scale-engines.ts';
import { callQueueRoutes, configure, fillQueues, renewAndExpire } from './scale-queues.ts';

const usual = { queues: 100, waiters: 500, engines: 100, profileBytes: 1e6 };
const tenfold = Object.fromEntries(Object.entries(usual).map(([name, size]) => [name, 10 * size]));

const steps = [
  configure,
  fillQueues,
  startEngines,
  callQueueRoutes,
  callEngineRoutes,
  runCommands,
  renewAndExpire,
];

/**
 * One call of each route and command, with 100 queues, 100 rules, 500 holders, 500 waiters in one
 * line, 100 engines and a profile of 1 MB. With `full`, again with ten times as much of each. Beside
 * each time stand its requests to the table. The server shares this process, for the sake of its clock.
 */
export async function benchScale({ hopMs, full }) {
  const figures = {};
  for (const [column, size] of Object.entries(full ? { usual, tenfold } : { usual })) {
    const note = (name, ms, requests) => {
      figures[name] = { ...figures[name], [`${column}Ms`]: ms, [`${column}Requests`]: requests };
    };
    const failure = await attempt(`scale, ${column}`, () =>
      withDeployment(hopMs, note, async (deployment) => {
        const scene = { ...deployment, size };
        for (const step of steps) Object.assign(scene, await step(scene));
      }),
    );
    if (failure) figures.failure = { ...figures.failure, [column]: failure.error };
  }
  return figures;
}

async function withDeployment(hopMs, note, work) {
  const store = await startStore();
  const toStore = await startRelay(store.url, hopMs);

  async function time(name, call) {
    await store.readMeter();
    const startedAt = performance.now();
    const result = await call();
    note(name, performance.now() - startedAt, (await store.readMeter()).requests);
    return result;
  }

  return withStillServer({ dynamodbEndpoint: toStore.url }, async (server) => {
    const { url, stop } = await startRelay(server.url, hopMs);
    const admin = httpCaller(url, { secret, user: 'admin', groups: ['sluice-admins'] });
    const send = (...request) => admin.send(...request).then(bodyOf);

    /** Times a whole listing, and fails unless `expected` of `field` are in it. */
    const timeListing = (name, path, field, expected) =>
      time(name, async () => {
        const pages = await everyPage(admin, `${path}?limit=500`);
        const count = pages.flatMap((page) => page[field]).length;
        if (count !== expected) throw new Error(`${count} of ${expected} ${field} were listed`);
      });
    return work({ ...server, url, admin, send, time, timeListing }).finally(stop);
  }).finally(() => stopAll(store, toStore));
}
