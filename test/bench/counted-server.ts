import { createServer } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import S3rver from '@20minutes/s3rver';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { startStoreProxy } from '../support/store-proxy.ts';
import { scratchFolder, stopAll } from './processes.ts';
import { startStore, withStillServer } from './rig.ts';

/** Long enough for all the requests that a server sends together to arrive. */
const replyDelayMs = 40;

/** Runs `work` on a server whose `costOf(call)` says what a call asks of the table and the bucket. */
export async function withCountedServer(config, work) {
  const [store, bucket] = [await startStore(), await startBucket()];
  const proxies = [await startStoreProxy(store.url), await startStoreProxy(bucket.url)];
  const [toStore, toBucket] = proxies;

  /** A request is one round trip further on than the furthest that was answered before it came. */
  async function costOf(call) {
    let roundTrips = 0;
    intercept(async (_request, forward) => {
      const trip = roundTrips + 1;
      const [reply] = await Promise.all([forward(), delay(replyDelayMs)]);
      roundTrips = Math.max(roundTrips, trip);
      return reply;
    });
    toBucket.requests = [];
    await store.readMeter();
    const result = await call();
    const { largestGateBytes, ...cost } = await store.readMeter();
    intercept((_request, forward) => forward());
    return { result, cost: { roundTrips, ...cost, bucketRequests: toBucket.requests.length } };
  }

  function intercept(interceptor) {
    for (const proxy of proxies) proxy.intercept = interceptor;
  }

  const options = { dynamodbEndpoint: toStore.url, s3Endpoint: toBucket.url, config };
  return withStillServer(options, (server) => work({ ...server, store, costOf })).finally(() =>
    stopAll(store, bucket, ...proxies),
  );
}

async function startBucket() {
  const folder = scratchFolder();
  const s3rver = new S3rver({ directory: folder.path, silent: true, vhostBuckets: false });
  const server = createServer(s3rver.callback());
  const stop = () => stopListening(server).then(folder.stop);
  return { url: await listenOnLoopback(server, 0), stop };
}
