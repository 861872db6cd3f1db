import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import { FatalError, packet, protocolError, requestCodes } from './wire/messages.ts';
import { readExactly } from './wire/read-exactly.ts';

/** What a client connects for: to cancel another connection's query, or to log in. */
export type Startup = { cancelKey: Buffer } | LoginRequest;

export interface LoginRequest {
  parameters: Map<string, string>;
  /** The startup packet to send to Postgres. */
  packet: Buffer;
}

/** Postgres's own limit. */
const maxPacketBytes = 10_000;
const tlsHandshake = 0x16;
const notPostgres = "This port speaks Postgres's protocol, and what it was sent is not that.";

/** A client, from its first byte until it has said what it wants. */
export class Newcomer {
  /** It is replaced when TLS begins. */
  socket: Socket;
  readonly #secureContext: SecureContext | undefined;

  constructor(socket: Socket, secureContext: SecureContext | undefined) {
    this.socket = socket;
    this.#secureContext = secureContext;
  }

  get isSecure(): boolean {
    return this.socket instanceof TLSSocket;
  }

  async readStartup(): Promise<Startup> {
    const offers = new Set<number>([requestCodes.tls, requestCodes.gss]);
    for (;;) {
      const body = await this.#readPacket();
      const code = body.readUInt32BE();
      if (code === requestCodes.cancel) return { cancelKey: body.subarray(4) };
      if (this.isSecure || !offers.delete(code)) return this.#loginRequest(body);
      if (code === requestCodes.gss || !this.#secureContext) this.socket.write('N');
      else {
        // Anyone on the path could have put these bytes there, for them to be taken as encrypted.
        if (this.socket.readableLength > 0) throw protocolError('Data came ahead of TLS.');
        this.socket.write('S');
        await this.#secure();
      }
    }
  }

  async #readPacket(): Promise<Buffer> {
    const start = await readExactly(this.socket, 4);
    if (start[0] === tlsHandshake && this.#secureContext && !this.isSecure) {
      this.socket.unshift(start);
      const { alpnProtocol } = await this.#secure();
      if (alpnProtocol !== 'postgresql') throw protocolError(notPostgres);
      return this.#readPacket();
    }
    const length = start.readUInt32BE();
    if (length < 8 || length > maxPacketBytes) throw protocolError(notPostgres);
    return readExactly(this.socket, length - 4);
  }

  async #secure(): Promise<TLSSocket> {
    const secure = new TLSSocket(this.socket, {
      isServer: true,
      secureContext: this.#secureContext,
      ALPNProtocols: ['postgresql'],
    });
    this.socket = secure.on('error', () => secure.destroy());
    await new Promise((resolve, reject) => {
      secure.once('secure', resolve).once('close', () => reject(new Error('TLS failed.')));
    });
    return secure;
  }

  #loginRequest(body: Buffer): LoginRequest {
    if (body.readUInt16BE() !== 3) {
      throw new FatalError('protocol', '0A000', "Only version 3 of Postgres's protocol is spoken.");
    }
    if (this.#secureContext && !this.isSecure) {
      throw new FatalError('no-tls', '28000', 'This proxy needs TLS. Use sslmode=require.');
    }
    // Latin-1 keeps each byte as it is, whatever the client's encoding.
    const texts = body.toString('latin1', 4).split('\0');
    if (texts.length % 2 !== 0 || texts.splice(-2).join('') !== '')
      throw protocolError(notPostgres);
    const parameters = new Map<string, string>();
    const kept: Buffer[] = [];
    for (let at = 0; at < texts.length; at += 2) {
      const [name = '', value = ''] = texts.slice(at, at + 2);
      // With this, Redshift would compress the messages that the proxy must read.
      if (name === '_pq_.compression') continue;
      parameters.set(name, Buffer.from(value, 'latin1').toString());
      kept.push(Buffer.from(`${name}\0${value}\0`, 'latin1'));
    }
    return { parameters, packet: packet(body.subarray(0, 4), ...kept, '') };
  }
}
