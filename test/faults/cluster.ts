import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import S3rver from '@20minutes/s3rver';
import dynalite from 'dynalite';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { httpCaller } from '../support/http-caller.ts';
import { replyFault } from '../support/reply-fault.ts';
import { startFaultyProxy } from './faulty-proxy.ts';

const secret = 'a-secret-that-only-the-faulty-network-uses';
const serverCount = 3;
const maxInsistMs = 120_000;

/** Server processes on one table and one bucket, each of which is behind a faulty proxy. */
export async function startCluster({ random, check, config, onTableReply }) {
  const dataDir = await mkdtemp(join(tmpdir(), 'sluice-faults-'));
  const table = dynalite({ createTableMs: 0 });
  const s3rver = new S3rver({ directory: dataDir, silent: true, vhostBuckets: false });
  const bucket = createServer(s3rver.callback());
  const [tableUrl, bucketUrl] = await Promise.all(
    [table, bucket].map((store) => listenOnLoopback(store, 0)),
  );
  const proxies = {
    dynamodb: await startFaultyProxy('dynamodb', tableUrl, random, onTableReply),
    s3: await startFaultyProxy('s3', bucketUrl, random),
  };
  const endpoints = { dynamodbEndpoint: proxies.dynamodb.url, s3Endpoint: proxies.s3.url };
  const options = { port: 0, dataDir, secret, ...endpoints };
  const start = () => startServer(options);
  const servers = [await startServer({ ...options, config })];
  servers.push(...(await Promise.all(Array.from({ length: serverCount - 1 }, start))));

  return {
    proxies,

    setFaultRate(faultRate) {
      for (const proxy of Object.values(proxies)) proxy.faultRate = faultRate;
    },

    /** The first is spared, so that its memory can be watched for the whole run. */
    async killServer() {
      const [{ child }] = servers.splice(random.between(1, serverCount - 1), 1);
      child.kill('SIGKILL');
      servers.push(await start());
    },

    async memory() {
      servers[0].child.send('measure');
      return (await once(servers[0].child, 'message'))[0];
    },

    cleanUp: () => random.pick(servers).child.send('clean up'),

    /** Sends a request to any server, until one answers. The reply also has `sentAt`. */
    async insist([user, ...groups], method, path, body, headers) {
      for (const givesUpAt = performance.now() + maxInsistMs; performance.now() < givesUpAt; ) {
        const caller = httpCaller(random.pick(servers).url, { secret, user, groups });
        const sentAt = performance.now();
        const reply = await caller.send(method, path, body, headers).catch(() => undefined);
        const fault = reply && replyFault({ method, path, ...reply });
        check(!fault, fault);
        if (reply?.status < 500) return { ...reply, sentAt };
        await delay(random.between(20, 200));
      }
      throw new Error(`${method} ${path} got no answer in ${maxInsistMs} ms.`);
    },

    async stop() {
      for (const { child } of servers) child.kill('SIGKILL');
      await Promise.all(Object.values(proxies).map((proxy) => proxy.stop()));
      await Promise.all([table, bucket].map(stopListening));
      await rm(dataDir, { recursive: true, force: true });
    },
  };
}

/** A start goes through the faulty network too, so it may take a few tries. */
async function startServer(options, triesLeft = 5) {
  const child = fork(new URL('server.ts', import.meta.url), [JSON.stringify(options)], {
    execArgv: ['--import', 'tsx', '--expose-gc'],
    env: {
      ...process.env,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
  });
  const [url] = await Promise.race([once(child, 'message'), once(child, 'exit').then(() => [])]);
  if (url) return { child, url };
  if (triesLeft === 1) throw new Error('A server does not start.');
  return startServer(options, triesLeft - 1);
}
