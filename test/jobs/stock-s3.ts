import { createServer } from 'node:http';
import S3rver from '@20minutes/s3rver';
import { onTestFinished } from 'vitest';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { scratchFolder } from '../support/sluice.ts';

/** An S3 on a loopback port, so that a proxy can stand in front of it. Returns its URL. */
export async function startStockS3() {
  const s3rver = new S3rver({
    directory: await scratchFolder(),
    silent: true,
    vhostBuckets: false,
  });
  const server = createServer(s3rver.callback());
  onTestFinished(() => stopListening(server));
  return listenOnLoopback(server, 0);
}
