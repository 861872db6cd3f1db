import { messageOf, SluiceError, UnavailableError } from '../errors.ts';

export interface TransferOptions {
  signal?: AbortSignal;
  /** Hears how far a large transfer has got. A retry starts again from 0. */
  onProgress?(doneBytes: number, totalBytes: number): void;
}

/** Runs one transfer to or from a presigned URL. The URL is a secret, so no error shows it. */
export async function transfer<T>(
  url: string,
  request: RequestInit,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const { host } = new URL(url);
  try {
    const response = await fetch(url, request);
    if (response.ok) return await read(response);
    await response.body?.cancel();
    const { status } = response;
    const detail = `The store at ${host} answered ${status} to a presigned URL.`;
    throw status >= 500
      ? new UnavailableError('unavailable', detail, { status })
      : new SluiceError(status === 404 ? 'not-found' : 'forbidden', detail, { status });
  } catch (error) {
    request.signal?.throwIfAborted();
    // This is how `fetch` reports every fault of the network.
    if (!(error instanceof TypeError)) throw error;
    const why = messageOf(error.cause ?? error);
    throw new UnavailableError('unavailable', `A transfer with ${host} failed: ${why}.`);
  }
}
