import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Connection } from '../connection.ts';
import type { Input, Output } from '../operations.ts';
import { delay } from '../timing.ts';
import { type TransferOptions, transfer } from './presigned.ts';

export type BundleRequest = Input<'createBundle'> &
  TransferOptions & {
    /** Where to put it, under the name that Sluice gives it. Default: the working directory. */
    folder?: string;
    /** The whole path to write, in place of `folder`. */
    file?: string;
  };

type ReadyBundle = Extract<Output<'createBundle'>, { state: 'ready' }>;
export type SavedBundle = Pick<ReadyBundle, 'bundleId' | 'redaction' | 'sizeBytes'> & {
  path: string;
};

/** Has a bundle built, waits for it, and writes it. The file appears whole or not at all. */
export async function saveBundle(
  connection: Connection,
  { folder = '.', file, signal, onProgress, ...request }: BundleRequest,
): Promise<SavedBundle> {
  let bundle = (await connection.call('createBundle', request, { signal })).body;
  while (bundle.state === 'building') {
    await delay(bundle.retryAfterMs, signal);
    const named = { jobId: request.jobId, bundleId: bundle.bundleId };
    bundle = (await connection.call('getBundle', named, { signal })).body;
  }

  const { url, fileName, bundleId, redaction, sizeBytes } = bundle;
  const path = file ?? join(folder, basename(fileName));
  const draft = `${path}.${crypto.randomUUID()}.part`;
  async function* reported(response: Response) {
    let doneBytes = 0;
    for await (const chunk of response.body ?? []) {
      yield chunk;
      doneBytes += chunk.length;
      onProgress?.(doneBytes, sizeBytes);
    }
  }
  const write = (response: Response) => writeFile(draft, reported(response), { mode: 0o600 });

  await mkdir(dirname(path), { recursive: true });
  try {
    await connection.retrying(() => transfer(url, { signal }, write), { signal });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  return { path, bundleId, redaction, sizeBytes };
}
