import type { Link, LinkOwner } from './wire/link.ts';
import { fromClient, fromServer, message, protocolError, strings } from './wire/messages.ts';

/** What Postgres said while it let a client in. */
export interface Welcome {
  /** The settings that it reports, such as `application_name`. */
  settings: Map<string, string>;
  /** The backend's process id, and then its secret. */
  cancelKey: Buffer;
  wasChallenged: boolean;
}

const authentication = { ok: 0, sasl: 10 };
/** Postgres's own limit. */
const maxPasswordBytes = 65_535;

/**
 * Relays a login, which Postgres alone decides. It stops ahead of the first ReadyForQuery, and
 * until then nothing that the client sends gets through but its answers to Postgres's challenges.
 */
export class Login implements LinkOwner {
  readonly #link: Link;
  readonly #isSecure: boolean;
  readonly #onEnd: (welcome?: Welcome) => void;
  readonly #welcome: Welcome = {
    settings: new Map(),
    cancelKey: Buffer.alloc(0),
    wasChallenged: false,
  };
  #isAccepted = false;

  /** `onEnd` gets no welcome if either side has hung up. */
  constructor(link: Link, isSecure: boolean, onEnd: (welcome?: Welcome) => void) {
    this.#link = link;
    this.#isSecure = isSecure;
    this.#onEnd = onEnd;
  }

  readClient(): void {
    const relay = this.#link.toServer;
    while (relay.next() && relay.type === fromClient.password) {
      if (relay.bodyLength > maxPasswordBytes) throw protocolError('The password is too long.');
      relay.pass();
    }
  }

  readServer(): void {
    const relay = this.#link.toClient;
    while (relay.next()) {
      if (!relay.isShort) throw protocolError("The proxy's --upstream is not a Postgres server.");
      const body = relay.head();
      if (!body) return;
      if (relay.type === fromServer.ready && this.#isAccepted) {
        this.#onEnd(this.#welcome);
        return;
      }
      const replacement = this.#read(relay.type, body);
      if (replacement) {
        relay.drop();
        relay.insert(replacement);
      } else relay.pass();
    }
  }

  clientGone(): void {
    this.#onEnd();
  }

  serverGone(): void {}

  #read(type: number, body: Buffer): Buffer | undefined {
    if (type === fromServer.backendKey) this.#welcome.cancelKey = Buffer.from(body);
    if (type === fromServer.parameterStatus) {
      const [name = '', value = ''] = strings(body);
      this.#welcome.settings.set(name, value);
    }
    if (type !== fromServer.authentication) return undefined;
    const method = body.readUInt32BE();
    if (method === authentication.ok) this.#isAccepted = true;
    else this.#welcome.wasChallenged = true;
    if (method !== authentication.sasl || this.#isSecure) return undefined;
    // libpq gives up if it is offered channel binding on a connection that has no TLS.
    const mechanisms = strings(body.subarray(4)).filter((name) => name && !name.endsWith('-PLUS'));
    return message(type, body.subarray(0, 4), ...mechanisms, '');
  }
}
