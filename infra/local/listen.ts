import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StartError } from './start-error.ts';

/** Undoes one step of starting. */
export type Stop = () => Promise<unknown>;

/** Listens on loopback only, and returns the URL. Port 0 picks a free one. */
export async function listenOnLoopback(server: Server, port: number): Promise<string> {
  keepIdleConnections(server);
  try {
    await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new StartError(`Port ${port} is in use. Stop what uses it, or pick another with --port.`);
  }
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Listens on a Unix socket in a folder that no other user can enter. */
export async function listenPrivately(server: Server): Promise<{ socketPath: string; stop: Stop }> {
  keepIdleConnections(server);
  const folder = await mkdtemp(join(tmpdir(), 'sluice-'));
  const socketPath = join(folder, 'socket');
  await once(server.listen(socketPath), 'listening');
  return {
    socketPath,
    stop: () => stopListening(server).finally(() => rm(folder, { recursive: true, force: true })),
  };
}

export function stopListening(server: Server): Promise<unknown> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  return closed;
}

/** Node closes an idle connection after 5 s, which resets a client that reuses it just then. */
function keepIdleConnections(server: Server): void {
  server.keepAliveTimeout = 0;
}
