import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { startLocalServer } from '../../infra/local/local-server.ts';
import { systemClock } from '../../shared/core/clock.ts';
import { distinct, poolCalls } from '../pools/pool-calls.ts';
import { httpCaller } from '../support/http-caller.ts';
import { atOnce, inTurn } from '../support/repeat.ts';
import { startStoreProxy } from '../support/store-proxy.ts';
import { percentile, secret, startRelay, startRig } from './rig.ts';

const hourSeconds = 3600;
const pools = { heartbeatTimeoutSeconds: hourSeconds, sessionTtlSeconds: hourSeconds };
const fleetSize = 1000;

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
      fleet: await fleet(rig, hopMs),
      storeRoundTrips: await storeRoundTrips(rig),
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
    await new Promise((resolve) => setTimeout(resolve, 1000));
    registeredAt = performance.now();
    await caller.register(answer);
    return caller.acquire({ sessionId: answer.sessionId });
  });
  const allConnectedMs = rounded(performance.now() - registeredAt);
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
    return rounded(launches.length / trials);
  };
  return { ADAPTIVE: await mean('ADAPTIVE'), RANDOM: await mean('RANDOM') };
}

/** Listing and cleanup with 1,000 engines of 200 users, on a table of their own. */
async function fleet(rig, hopMs) {
  const relay = await startRelay(rig.store.url, hopMs);
  let aheadMs = 0;
  const clock = { now: () => Date.now() + aheadMs, after: systemClock.after };
  const options = { dynamodbEndpoint: relay.url, clock, settings: { tableName: 'fleet' } };
  return withServer(options, async (server) => {
    const front = await startRelay(server.url, hopMs);
    const as = (user, groups = []) => httpCaller(front.url, { secret, user, groups });
    const admin = as('admin', ['sluice-admins']);
    const start = (_, i) => poolCalls(admin).start({ user: `u${i % 200}`, subdomain: `d${i}` });
    try {
      await pMap(Array(fleetSize).fill(0), start, { concurrency: 16 });
      const figures = {
        engines: await listAll(admin),
        listOwnMs: await timed(() => listAll(as('u7'))),
        listAllMs: await timed(() => listAll(admin)),
        cleanUpLiveMs: await timed(server.cleanUp),
      };
      aheadMs = 2 * hourSeconds * 1000;
      return { ...figures, cleanUpDeadMs: await timed(server.cleanUp) };
    } finally {
      front.stop();
    }
  }).finally(relay.stop);
}

/** Store requests that wait for each other, counted with each reply held back for a while. */
async function storeRoundTrips(rig) {
  const proxy = await startStoreProxy(rig.store.url);
  const now = Date.now();
  const clock = { now: () => now, after: systemClock.after };
  const options = { dynamodbEndpoint: proxy.url, clock, settings: { tableName: 'trips' } };
  return withServer(options, async ({ url }) => {
    const caller = poolCalls(httpCaller(url, { secret, user: 'tom', groups: [] }));
    await inTurn(9, () => caller.start(ways.POLLING));
    let trips = 0;
    let inFlight = 0;
    proxy.intercept = async (_request, forward) => {
      if (inFlight++ === 0) trips++;
      await new Promise((resolve) => setTimeout(resolve, 100));
      return forward().finally(() => inFlight--);
    };
    return byWay(async (wish) => {
      trips = 0;
      await caller.acquire(wish);
      return trips;
    });
  }).finally(proxy.stop);
}

/** A server in this process, for what needs its clock or its cleanup. */
async function withServer(options, work) {
  const dataDir = await mkdtemp(join(tmpdir(), 'sluice-bench-'));
  const server = await startLocalServer({
    port: 0,
    dataDir,
    secret,
    config: { pools },
    ...options,
  });
  try {
    return await work(server);
  } finally {
    await server.stop();
    await rm(dataDir, { recursive: true, force: true });
  }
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
  return rounded(percentile(samples, 0.5));
}

async function listAll(http) {
  let count = 0;
  for (let cursor = ''; cursor !== undefined; ) {
    const { body } = await http.get(`/v1/engines?limit=500${cursor && `&cursor=${cursor}`}`);
    count += body.engines.length;
    cursor = body.nextCursor;
  }
  return count;
}

async function byWay(measure) {
  const figures = {};
  for (const [way, wish] of Object.entries(ways)) figures[way] = await measure(wish);
  return figures;
}

async function timed(work) {
  const startedAt = performance.now();
  await work();
  return rounded(performance.now() - startedAt);
}

const rounded = (value) => Math.round(value * 10) / 10;
