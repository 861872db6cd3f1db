import type { Socket } from 'node:net';

/** Reads this many bytes of a socket that is not flowing. It fails if the socket ends first. */
export function readExactly(socket: Socket, length: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    function attempt(): void {
      const bytes: Buffer | null = socket.read(length);
      if (bytes === null && !socket.destroyed && !socket.readableEnded) return;
      for (const event of events) socket.off(event, attempt);
      if (bytes?.length === length) resolve(bytes);
      else reject(socket.errored ?? new Error('The connection was closed.'));
    }
    for (const event of events) socket.on(event, attempt);
    attempt();
  });
}

const events = ['readable', 'end', 'close'];
