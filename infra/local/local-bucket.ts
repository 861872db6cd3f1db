/// <reference path="./embedded-stores.d.ts" />
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, stat } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import S3rver, { type FileStore } from '@20minutes/s3rver';
import accounts from '@20minutes/s3rver/lib/models/account.js';
import { CreateBucketCommand, type S3Client } from '@aws-sdk/client-s3';
import { lifecycleRules } from '../../shared/aws/bucket-schema.ts';
import type { Connection } from '../../shared/aws/client-options.ts';
import { digest } from '../../shared/core/digest.ts';
import type { Settings } from '../../shared/platform/settings.ts';
import { listenPrivately, type Stop } from './listen.ts';

export interface EmbeddedBucket {
  connection: Connection;
  /** Answers a request to the gateway if it is for a presigned URL, and says whether it was. */
  servePresigned(request: IncomingMessage, response: ServerResponse): boolean;
  stop: Stop;
}

/**
 * Starts s3rver on the data folder, where only this user's processes can reach it. Its endpoint is
 * the gateway's URL, so that presigned URLs lead there.
 */
export async function startEmbeddedBucket(options: {
  dataDir: string;
  gatewayUrl: string;
  secret: string;
}): Promise<EmbeddedBucket> {
  const directory = bucketsFolder(options.dataDir);
  await mkdir(directory, { recursive: true });
  const s3rver = new S3rver({ directory, silent: true, vhostBuckets: false });
  makeSafeForData(s3rver.store);

  // s3rver's own key is public, so the gateway passes on only what is signed with this one.
  const credentials = {
    accessKeyId: digest(`s3 key id ${options.secret}`, 20),
    secretAccessKey: digest(`s3 secret key ${options.secret}`, 40),
  };
  accounts.DUMMY_ACCOUNT.createKeyPair(credentials.accessKeyId, credentials.secretAccessKey);

  const serve = s3rver.callback();
  const { socketPath, stop } = await listenPrivately(createServer(serve));
  return {
    connection: { endpoint: options.gatewayUrl, socketPath, credentials },
    servePresigned(request, response) {
      if (!isPresigned(request, credentials.accessKeyId)) return false;
      // A redirect to the same origin carries the API's token along, which S3 would refuse.
      delete request.headers.authorization;
      serve(request, response);
      return true;
    },
    stop,
  };
}

/** Does for the embedded bucket what lifecycle rules do on S3. Returns how many files it removed. */
export async function expireObjects(
  dataDir: string,
  { bucketName, retentionDays }: Settings,
  now: number,
): Promise<number> {
  const rules = [...lifecycleRules(retentionDays), { prefix: unfinishedUploads, days: 1 }];
  let removed = 0;
  for (const { prefix, days } of rules) {
    const folder = join(bucketsFolder(dataDir), bucketName, prefix);
    for (const name of (await readdir(folder).catch(unlessMissing)) ?? []) {
      const path = join(folder, name);
      const file = await stat(path).catch(unlessMissing);
      if (!file || file.mtimeMs + days * 86_400_000 > now) continue;
      await rm(path, { recursive: true, force: true });
      removed++;
    }
  }
  return removed;
}

const bucketsFolder = (dataDir: string) => join(dataDir, 's3');
const unfinishedUploads = '._S3rver_uploads';

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

export async function ensureBucket(client: S3Client, name: string): Promise<void> {
  const create = new CreateBucketCommand({ Bucket: name });
  // The SDK ends a bucket's path with a slash, which s3rver leaves out of the signature it expects.
  create.middlewareStack.add(
    (next) => (call) => {
      const request = call.request as { path: string };
      request.path = request.path.replace(/\/$/, '');
      return next(call);
    },
    { step: 'build' },
  );
  await client.send(create).catch((error: Error) => {
    if (!error.name.startsWith('BucketAlready')) throw error;
  });
}

/**
 * Whether s3rver will check this request's signature against our key. It serves an unsigned request
 * as readily as a signed one, and obeys `x-amz-` headers that the signature does not cover.
 */
function isPresigned({ method, url = '', headers }: IncomingMessage, accessKeyId: string): boolean {
  const [, search] = /^\/[\w-]+\/[\w./~-]+\?([^#]*)$/.exec(url) ?? [];
  const query = new URLSearchParams(search);
  const credentials = query.getAll('X-Amz-Credential');
  return (
    (method === 'GET' || method === 'PUT') &&
    !Object.keys(headers).some((name) => name.startsWith('x-amz-')) &&
    query.size < 32 &&
    query.has('X-Amz-Algorithm') &&
    credentials.length === 1 &&
    credentials.every((credential) => credential.startsWith(`${accessKeyId}/`))
  );
}

function makeSafeForData(store: FileStore): void {
  // It would serve an interrupted put as if it were whole.
  const putInPlace = store.putContent.bind(store);
  store.putContent = async (path, content) => {
    const temporary = `${path}.${randomUUID()}.tmp`;
    try {
      const written = await putInPlace(temporary, content);
      await rename(temporary, path);
      return written;
    } finally {
      await rm(temporary, { force: true });
    }
  };
  // It would prune the parent folder, and take acknowledged puts with it.
  store.deleteObject = async (bucket, key) => {
    for (const resource of ['object', 'object.md5', 'metadata.json']) {
      await rm(store.getResourcePath(bucket, key, resource), { force: true });
    }
  };
}
