import { setTimeout as delay } from 'node:timers/promises';
import pMap from 'p-map';
import { distinct, poolCalls } from '../pools/pool-calls.ts';
import { httpCaller } from '../support/http-caller.ts';
import { atOnce, inTurn } from '../support/repeat.ts';
import { withCountedServer } from './counted-server.ts';
import { percentile, secret, startRig } from './rig.ts';

const hourSeconds = 3600;
const pools = { heartbeatTimeoutSeconds: hourSeconds, sessionTtlSeconds: hourSeconds };

/** Engine pools over HTTP, with `hopMs` a round trip to Sluice and from there to the store. */
export async function benchPools({ hopMs }) {
  const rig = await startRig({ hopMs, config: { pools } });
  try {
    const as = (user, groups = []) => poolCalls(rig.as(user, groups));
    return {
      acquireMs: await liveEngine(as('live')),
      acquireOnBusyEngineMs: await busyEngine(as('busy')),
      emptySlot: await emptySlot(as('herd')),
      enginesForSixSessions: await enginesStarted(as),
      burstOnEmptyPool: await burst(as, rig.store),
      storeRoundTrips: await storeRoundTrips(),
    };
  } finally {
    rig.stop();
  }
}

const ways = {
  pinned: { subdomain: 'engine-pool-0' },
  RANDOM: { poolSize: 9, policy: 'RANDOM' },
  POLLING: { poolSize: 9, policy: 'POLLING' },
  ADAPTIVE: { poolSize: 9, policy: 'ADAPTIVE' },
};

/** The median time to be connected, in a pool of 9 live engines, for each way to choose a slot. */
async function liveEngine(caller) {
  await inTurn(9, () => caller.start(ways.POLLING));
  await medianAcquireMs(caller, ways.RANDOM);
  return byWay((wish) => medianAcquireMs(caller, wish));
}

/** The same on one engine, by the number of sessions that it has. */
async function busyEngine(caller) {
  await caller.start();
  const figures = {};
  let open = 1;
  for (const sessions of [4, 40, 400]) {
    await pMap(Array(sessions - open).fill(0), () => caller.acquire(), { concurrency: 8 });
    open = sessions;
    figures[sessions] = await medianAcquireMs(caller, {});
  }
  return figures;
}

/** 50 callers at once. The engine registers a second after its launch. */
async function emptySlot(caller) {
  let launches = 0;
  let registeredAt = 0;
  const sessions = await atOnce(50, async () => {
    const answer = await caller.acquire({ waitSeconds: 20 });
    if (answer.action !== 'launch') return answer;
    launches++;
    await delay(1000);
    registeredAt = performance.now();
    await caller.register(answer);
    return caller.acquire({ sessionId: answer.sessionId });
  });
  const allConnectedMs = performance.now() - registeredAt;
  return { launches, endpoints: distinct(sessions, 'endpoint').length, allConnectedMs };
}

/** The mean number of engines that 6 concurrent sessions start in an empty pool of 9. */
async function enginesStarted(as) {
  const trials = 30;
  const mean = async (policy) => {
    const launches = [];
    await inTurn(trials, (trial) =>
      atOnce(6, () => as(`${policy}-${trial}`).connect(ways[policy], launches)),
    );
    return launches.length / trials;
  };
  return { ADAPTIVE: await mean('ADAPTIVE'), RANDOM: await mean('RANDOM') };
}

/** 36 callers at once on an empty pool of 9, until each has a lock or a launch to wait for. */
function burst(as, store) {
  const [callers, trials] = [36, 5];
  return byWay(async (wish, way) => {
    await store.readMeter();
    const startedAt = performance.now();
    await inTurn(trials, (trial) => {
      const caller = as(`burst-${way}-${trial}`);
      return atOnce(callers, () => caller.acquire(wish));
    });
    const allAnsweredMs = (performance.now() - startedAt) / trials;
    const { requests } = await store.readMeter();
    return { requestsPerCaller: requests / callers / trials, allAnsweredMs };
  });
}

/** Store requests that wait for each other, in acquiring a live engine. */
function storeRoundTrips() {
  return withCountedServer({ pools }, async ({ url, costOf }) => {
    const caller = poolCalls(httpCaller(url, { secret, user: 'tom', groups: [] }));
    await inTurn(9, () => caller.start(ways.POLLING));
    return byWay(async (wish) => (await costOf(() => caller.acquire(wish))).cost.roundTrips);
  });
}

async function medianAcquireMs(caller, wish) {
  const samples = await inTurn(40, async () => {
    const startedAt = performance.now();
    const session = await caller.acquire(wish);
    const ms = performance.now() - startedAt;
    if (session.action !== 'connect') throw new Error(`Expected to connect, not ${session.action}`);
    await caller.end(session);
    return ms;
  });
  return percentile(samples, 0.5);
}

async function byWay(measure) {
  const figures = {};
  for (const [way, wish] of Object.entries(ways)) figures[way] = await measure(wish, way);
  return figures;
}
