import type { IncomingMessage, ServerResponse } from 'node:http';
import { sendText } from './exchange.ts';
import { readAll, TooLarge } from './upstream.ts';

/** By default, Trino takes a million characters. */
const maxBodyBytes = 16 * 2 ** 20;
const maxHeldBytes = 128 * 2 ** 20;
/** A body up to this size is never refused, so that large ones cannot keep the usual ones out. */
const smallBytes = 64 * 2 ** 10;

class NoRoom extends Error {}

/** Reads requests' bodies within one budget, since they come before Trino has checked any credentials. */
export class RequestBodies {
  #heldBytes = 0;

  /** Holds a request's body while `use` runs. It is false if the body was refused, or broke off. */
  async hold(
    request: IncomingMessage,
    response: ServerResponse,
    use: (body: Buffer) => Promise<void>,
  ): Promise<boolean> {
    const share = { bytes: 0 };
    try {
      const body = await readAll(this.#counted(request, share), maxBodyBytes).catch((error) =>
        refuse(request, response, error),
      );
      if (body) await use(body);
      return body !== undefined;
    } finally {
      this.#heldBytes -= share.bytes;
    }
  }

  async *#counted(request: IncomingMessage, share: { bytes: number }): AsyncGenerator<Buffer> {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      share.bytes += chunk.length;
      this.#heldBytes += chunk.length;
      if (share.bytes > smallBytes && this.#heldBytes > maxHeldBytes) throw new NoRoom();
      yield chunk;
    }
  }
}

function refuse(request: IncomingMessage, response: ServerResponse, error: unknown): undefined {
  if (error instanceof TooLarge) {
    sendText(response, 413, `A statement may have at most ${maxBodyBytes / 2 ** 20} MiB.`);
  } else if (error instanceof NoRoom) {
    sendText(response, 503, 'The proxy holds too many large requests. Send the query again.');
  }
  // A client that is still sending would miss the answer if the connection were closed.
  request.resume();
}
