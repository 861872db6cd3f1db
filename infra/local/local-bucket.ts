/// <reference path="./embedded-stores.d.ts" />
import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import S3rver, { type FileStore } from '@20minutes/s3rver';
import accounts from '@20minutes/s3rver/lib/models/account.js';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { lifecycleRules } from '../../shared/aws/bucket-schema.ts';
import {
  type Connection,
  clientOptions,
  diskFailureStatus,
} from '../../shared/aws/client-options.ts';
import { digest } from '../../shared/core/digest.ts';
import type { Settings } from '../../shared/platform/settings.ts';
import { maxPartBytes } from '../../shared/profiles/limits.ts';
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
      const refusal = request.method === 'PUT' && refusalOfSize(request);
      if (refusal) response.writeHead(refusal).end(sizeRule);
      else serve(request, response);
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

export async function ensureBucket(connection: Connection, name: string): Promise<void> {
  const client = new S3Client({ ...clientOptions(connection), forcePathStyle: true });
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
  await client
    .send(create)
    .finally(() => client.destroy())
    .catch((error: Error) => {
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

const sizeRule = `An upload needs a Content-Length, of at most ${maxPartBytes / 2 ** 20} MiB.\n`;

/** S3 too takes no upload of unknown length. */
function refusalOfSize({ headers }: IncomingMessage): number | undefined {
  if (headers['content-length'] === undefined) return 411;
  return Number(headers['content-length']) > maxPartBytes ? 413 : undefined;
}

function makeSafeForData(store: FileStore): void {
  // It would serve an interrupted write as if it were whole.
  store.putContent = writeWhole;
  store.putMetadata = async (bucket, key, { 'content-type': type }, md5) => {
    const metadata = JSON.stringify({ 'content-type': type });
    await writeWhole(store.getResourcePath(bucket, key, 'object.md5'), md5);
    await writeWhole(store.getResourcePath(bucket, key, 'metadata.json'), metadata);
  };
  // It would prune the parent folder, and take acknowledged puts with it.
  store.deleteObject = async (bucket, key) => {
    for (const resource of ['object', 'object.md5', 'metadata.json']) {
      await rm(store.getResourcePath(bucket, key, resource), { force: true });
    }
  };
}

/** Writes a file whole or not at all, and returns its size and its MD5. */
async function writeWhole(path: string, content: string | Readable): Promise<[number, string]> {
  const temporary = `${path}.${randomUUID()}.tmp`;
  const md5 = createHash('md5');
  let size = 0;
  async function* measured() {
    // A request must outlive a failed write, or its client would not learn the cause.
    const chunks =
      typeof content === 'string' ? [content] : content.iterator({ destroyOnReturn: false });
    for await (const chunk of chunks) {
      md5.update(chunk);
      size += chunk.length;
      yield chunk;
    }
  }
  try {
    await writeFile(temporary, measured());
    await rename(temporary, path);
    return [size, md5.digest('hex')];
  } catch (cause) {
    await rm(temporary, { force: true });
    if (typeof content !== 'string') content.resume();
    const error = new Error(`The disk may be full: ${(cause as NodeJS.ErrnoException).code}.`);
    throw Object.assign(error, { status: diskFailureStatus, expose: true });
  }
}
