import type { Socket } from 'node:net';
import { type FatalError, report } from './messages.ts';
import { Relay } from './relay.ts';

/** Whoever deals with a link's messages: first its login, then its session. */
export interface LinkOwner {
  readClient(): void;
  readServer(): void;
  clientGone(): void;
  serverGone(): void;
}

/** How long a client has to read its last error. */
const lingerMs = 5000;

/** A client's connection, and the one to Postgres that belongs to it. */
export class Link {
  readonly toServer: Relay;
  readonly toClient: Relay;
  owner: LinkOwner | undefined;
  hasClient = true;
  readonly #client: Socket;
  readonly #server: Socket;
  readonly #onFault: (error: unknown) => FatalError;

  /** `onFault` hears of what an owner threw, and says what to tell the client. */
  constructor(client: Socket, server: Socket, onFault: (error: unknown) => FatalError) {
    this.#client = client;
    this.#server = server;
    this.#onFault = onFault;
    this.toServer = new Relay(client, server);
    this.toClient = new Relay(server, client);
    client.on('data', (chunk: Buffer) => {
      if (!this.hasClient) return;
      this.toServer.push(chunk);
      this.readClient();
    });
    server.on('data', (chunk: Buffer) => {
      this.toClient.push(chunk);
      this.#readServer();
    });
    client.on('end', () => this.dismiss()).on('close', () => this.dismiss());
    server.on('close', () => {
      this.owner?.serverGone();
      this.dismiss();
    });
    client.resume();
    server.resume();
  }

  /** Whether the client is in the way: it does not read, or has sent only part of a message. */
  get isStalled(): boolean {
    return this.#client.writableNeedDrain || this.toServer.isMidMessage;
  }

  /** Has the owner deal with what the client has sent. */
  readClient(): void {
    if (!this.hasClient) return;
    try {
      this.owner?.readClient();
      this.toServer.flush();
    } catch (error) {
      this.dismiss(this.#onFault(error));
    }
  }

  /**
   * Ends the client's connection. Postgres is told by the end of its input, and closes its side
   * when it has stopped whatever it was running.
   */
  dismiss(error?: FatalError): void {
    if (!this.hasClient) return;
    this.hasClient = false;
    if (error) this.toClient.insert(report('FATAL', error.sqlState, error.message));
    this.toClient.flush();
    hangUp(this.#client);
    this.#server.end().resume();
    this.owner?.clientGone();
  }

  destroy(): void {
    this.#client.destroy();
    this.#server.destroy();
  }

  #readServer(): void {
    try {
      this.owner?.readServer();
      this.toClient.flush();
    } catch (error) {
      this.dismiss(this.#onFault(error));
      this.#server.destroy();
    }
  }
}

/** Closes a socket gently. To close it with input unread would reset it, and lose its last words. */
export function hangUp(socket: Socket, lastWords: Buffer = Buffer.alloc(0)): void {
  if (socket.destroyed) return;
  if (socket.writable) socket.end(lastWords);
  const timer = setTimeout(() => socket.destroy(), lingerMs).unref();
  socket.once('close', () => clearTimeout(timer)).resume();
}
