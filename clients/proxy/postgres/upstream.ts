import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import type { Address } from '../core/address.ts';
import { int32, packet, requestCodes } from './wire/messages.ts';
import { readExactly } from './wire/read-exactly.ts';

export type UpstreamTls = 'verify' | 'no-verify' | 'off';

const cancelWithinMs = 10_000;
export const keepAliveMs = 30_000;

/** Plain sockets all read into this. Left to itself, Node allocates 64 kB for every read. */
const readBuffer = Buffer.allocUnsafeSlow(256 * 1024);

/** The Postgres that a proxy guards. */
export class Upstream {
  readonly #address: Address;
  readonly #tls: UpstreamTls;
  readonly #secureContext: SecureContext;

  constructor(address: Address, tls: UpstreamTls, ca: Buffer | undefined) {
    this.#address = address;
    this.#tls = tls;
    this.#secureContext = createSecureContext({ ca });
  }

  /** A connection that is ready for its first packet. The signal destroys it, also later. */
  async connect(signal: AbortSignal): Promise<Socket> {
    const keepAlive = { keepAlive: true, keepAliveInitialDelay: keepAliveMs };
    const callback = (length: number) => {
      socket.emit('data', Buffer.from(readBuffer.subarray(0, length)));
      return true;
    };
    const onread = this.#tls === 'off' ? { buffer: readBuffer, callback } : undefined;
    const socket = connect({ ...this.#address, ...keepAlive, noDelay: true, signal, onread });
    // Whoever uses the socket sees it close.
    socket.on('error', () => {});
    try {
      await once(socket, 'connect');
      return this.#tls === 'off' ? socket : await this.#secure(socket, signal);
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  /** Resolves when Postgres has acted on the request, which it shows by closing the connection. */
  async cancel(key: Buffer): Promise<void> {
    const socket = await this.connect(AbortSignal.timeout(cancelWithinMs));
    socket.write(packet(int32(requestCodes.cancel), key));
    await new Promise((resolve) => socket.resume().once('close', resolve));
  }

  async #secure(socket: Socket, signal: AbortSignal): Promise<Socket> {
    socket.write(packet(int32(requestCodes.tls)));
    const answer = (await readExactly(socket, 1)).toString();
    if (answer !== 'S' || socket.readableLength > 0) {
      throw new Error('It does not offer TLS. If it need not, give the proxy --upstream-tls off.');
    }
    const { host } = this.#address;
    const secure = connectTls({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: this.#secureContext,
      rejectUnauthorized: this.#tls === 'verify',
    });
    secure.on('error', () => {});
    await once(secure, 'secureConnect', { signal });
    return secure;
  }
}
