import { readFile, stat } from 'node:fs/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { maxPartBytes } from '../../../shared/profiles/limits.ts';
import type { Connection } from '../connection.ts';
import { SluiceError } from '../errors.ts';
import type { Input, Output } from '../operations.ts';
import { type TransferOptions, transfer } from './presigned.ts';

export interface AttemptId {
  jobId: string;
  /** Default: 0. */
  attempt?: number;
}

export type ProfileUpload = AttemptId &
  Pick<Input<'putFullProfile'>, 'format' | 'sequence' | 'final' | 'user' | 'externalId'> &
  TransferOptions &
  ({ file: string } | { profile: string | Uint8Array | object }) &
  ({ part?: 'full' | 'planning' | 'tail' } | { part: 'executor'; nodeId: string });

const operationFor = {
  full: 'putFullProfile',
  planning: 'putPlanningPart',
  tail: 'putTailPart',
  executor: 'putExecutorPart',
} as const;

/** Lambda takes an event of 6 MB, in which a body counts in base64. */
const maxDirectBytes = 4 * 1024 * 1024;
const chunkBytes = 256 * 1024;

export async function uploadProfile(
  connection: Connection,
  upload: ProfileUpload,
): Promise<Output<'putFullProfile'>> {
  const { jobId, attempt = 0, part = 'full', format, sequence, final, user, signal } = upload;
  if (!Object.hasOwn(operationFor, part)) {
    throw new SluiceError(
      'invalid-request',
      `part must be one of ${Object.keys(operationFor).join(', ')}.`,
    );
  }
  if (format && part !== 'full') {
    throw new SluiceError('invalid-request', 'Only a full profile has a format. Leave it out.');
  }
  const bytes = await compressed(await contentOf(upload));
  const content =
    bytes.length <= maxDirectBytes
      ? { body: bytes }
      : { uploadId: await putPresigned(connection, { ...upload, attempt }, bytes) };
  const nodeId = 'nodeId' in upload ? upload.nodeId : undefined;
  const described = { format, sequence, final, user, externalId: upload.externalId };
  const request = { jobId, attempt, nodeId, ...described, ...content };
  return (await connection.call(operationFor[part], request, { signal })).body;
}

/** The merged profile as it is stored, since `JSON.parse` would round its 64-bit integers. */
export async function readProfile(
  connection: Connection,
  { jobId, attempt = 0, signal }: AttemptId & { signal?: AbortSignal },
): Promise<string> {
  const { status, body, text } = await connection.call(
    'getProfile',
    { jobId, attempt },
    { signal },
  );
  if (status !== 307) return text;
  const download = () => transfer(String(body.url), { signal }, (response) => response.text());
  return connection.retrying(download, { signal });
}

async function contentOf({ file, profile }: { file?: string; profile?: unknown }): Promise<Buffer> {
  if (file !== undefined) {
    assertFits((await stat(file)).size);
    return readFile(file);
  }
  if (typeof profile === 'string') return Buffer.from(profile);
  if (profile instanceof ArrayBuffer) return Buffer.from(profile);
  if (profile instanceof Uint8Array) {
    return Buffer.from(profile.buffer, profile.byteOffset, profile.length);
  }
  // As JSON, a promise, a blob or a stream would be `{}`, which is a valid profile.
  const kind = Object.prototype.toString.call(profile).slice(8, -1);
  if (kind === 'Object') return Buffer.from(JSON.stringify(profile));
  const detail = `The profile must be a text, bytes or a plain object, and is of type ${kind}.`;
  throw new SluiceError('invalid-request', detail);
}

async function compressed(content: Buffer): Promise<Uint8Array<ArrayBuffer>> {
  assertFits(content.length);
  const isGzip = content[0] === 0x1f && content[1] === 0x8b;
  return (isGzip ? content : await promisify(gzip)(content, { level: 1 })) as Buffer<ArrayBuffer>;
}

function assertFits(sizeBytes: number): void {
  if (sizeBytes <= maxPartBytes) return;
  const limit = `A part holds at most ${maxPartBytes / 2 ** 20} MiB`;
  throw new SluiceError('too-large', `${limit}, and this one has ${sizeBytes} bytes.`);
}

async function putPresigned(
  connection: Connection,
  { jobId, attempt, signal, onProgress }: Required<AttemptId> & TransferOptions,
  bytes: Uint8Array,
): Promise<string> {
  const sizeBytes = bytes.length;
  const { body } = await connection.call('createUpload', { jobId, attempt, sizeBytes }, { signal });
  async function* reported() {
    for (let start = 0; start < sizeBytes; start += chunkBytes) {
      yield bytes.subarray(start, start + chunkBytes);
      onProgress?.(Math.min(sizeBytes, start + chunkBytes), sizeBytes);
    }
  }
  const headers = { 'content-length': String(sizeBytes) };
  const put = () => {
    const request = { method: 'PUT', headers, body: reported(), duplex: 'half', signal } as const;
    return transfer(body.url, request as RequestInit, (response) => response.arrayBuffer());
  };
  await connection.retrying(put, { signal });
  return body.uploadId;
}
