import type { Readable } from 'node:stream';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { Problem } from '../core/problem.ts';
import { type Connection, clientOptions, storeProblem } from './client-options.ts';

export interface PresignedUrl {
  url: string;
  expiresInMs: number;
}

/** For work that need not end inside the 29 s of a call. */
export const patientTimeoutMs = 20_000;

const downloadSeconds = 300;
const uploadSeconds = 900;

/** The one S3 bucket. Admission must not import this: the client would double its cold start. */
export class Bucket {
  readonly #client: S3Client;
  readonly #name: string;

  constructor(name: string, connection: Connection = {}, silenceMs?: number) {
    this.#name = name;
    this.#client = new S3Client({
      ...clientOptions(connection, silenceMs),
      forcePathStyle: connection.endpoint !== undefined,
      // Otherwise a presigned PUT carries the checksum of an empty body, and refuses any other.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      // With that header, the SDK opens a connection of its own, and not to the embedded store.
      expectContinueHeader: false,
    });
  }

  /** `undefined` if it is missing. An object past `maxBytes` is refused before it is read. */
  async get(key: string, maxBytes = Number.POSITIVE_INFINITY): Promise<Buffer | undefined> {
    const command = new GetObjectCommand(this.#at(key));
    const output = await this.#client.send(command).catch(unlessMissing);
    if (!output) return undefined;
    const body = output.Body as Readable;
    const size = output.ContentLength ?? 0;
    if (size > maxBytes) {
      body.destroy();
      throw new Problem('too-large', `The upload is ${size} bytes. Send at most ${maxBytes}.`);
    }
    return readInto(Buffer.alloc(size), body).catch(refuse);
  }

  /** A stream is sent in parts as it comes, so it is never held whole. */
  async put(key: string, body: Buffer | Readable, contentType: string): Promise<void> {
    const params = { ...this.#at(key), Body: body, ContentType: contentType };
    // The lifecycle rule clears away the parts. A failed abort would hide the first error.
    const upload = new Upload({ client: this.#client, params, leavePartsOnError: true });
    await upload.done().catch((error) => {
      const isOfSource = 'errored' in body && body.errored === error;
      throw isOfSource ? error : storeProblem(error);
    });
  }

  async delete(key: string): Promise<void> {
    await this.#client.send(new DeleteObjectCommand(this.#at(key))).catch(refuse);
  }

  /** `fileName` must be made of the characters of ids. */
  downloadUrl(key: string, fileName: string): Promise<PresignedUrl> {
    const ResponseContentDisposition = `attachment; filename="${fileName}"`;
    const command = new GetObjectCommand({ ...this.#at(key), ResponseContentDisposition });
    return this.#presign(command, downloadSeconds);
  }

  uploadUrl(key: string, sizeBytes: number | undefined): Promise<PresignedUrl> {
    const command = new PutObjectCommand({ ...this.#at(key), ContentLength: sizeBytes });
    return this.#presign(command, uploadSeconds);
  }

  async #presign(command: GetObjectCommand | PutObjectCommand, expiresIn: number) {
    const url = await getSignedUrl(this.#client, command, { expiresIn });
    return { url, expiresInMs: expiresIn * 1000 };
  }

  #at(key: string) {
    return { Bucket: this.#name, Key: key };
  }
}

/** Collecting the chunks and joining them would hold a large object twice. */
async function readInto(bytes: Buffer, body: AsyncIterable<Buffer>): Promise<Buffer> {
  let filled = 0;
  for await (const chunk of body) filled += chunk.copy(bytes, filled);
  return bytes;
}

/** S3 says that a key is missing only to a role that may list the bucket. */
function unlessMissing(error: Error): undefined {
  return error.name === 'NoSuchKey' ? undefined : refuse(error);
}

function refuse(error: Error): never {
  throw storeProblem(error);
}
