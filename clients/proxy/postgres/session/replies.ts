import { fromServer, readError, strings } from '../wire/messages.ts';
import type { Relay } from '../wire/relay.ts';
import { errorFor } from './backend.ts';
import type { Pipeline } from './pipeline.ts';
import type { Session } from './session.ts';
import type { SideQuery } from './side-query.ts';

const { dataRow, copyData, ready, error, parameterStatus, notification } = fromServer;

/** Passes Postgres's messages to the client, but for the answers to the proxy's own questions. */
export class Replies {
  readonly #session: Session;
  readonly #relay: Relay;
  readonly #pipeline: Pipeline;

  constructor(session: Session) {
    this.#session = session;
    this.#relay = session.link.toClient;
    this.#pipeline = session.backend.pipeline;
  }

  forward(): void {
    const relay = this.#relay;
    while (relay.next()) {
      const { type } = relay;
      const side = this.#pipeline.current?.side;
      if ((type === dataRow || type === copyData) && !side) relay.pass();
      else if (side || type === ready || type === error || type === parameterStatus) {
        const head = relay.head();
        if (!head) return;
        if (side) this.#takeAnswer(side, type, head);
        else this.#takeNews(type, head);
      } else {
        relay.pass();
        this.#pipeline.receive(type);
        if (this.#pipeline.isDrained) this.#session.turn?.answered(false);
      }
    }
  }

  #takeNews(type: number, head: Buffer): void {
    const { turn, names, settings } = this.#session;
    if (type === error) this.#takeError(head);
    else this.#relay.pass();
    if (type === parameterStatus) {
      const [name = '', value = ''] = strings(head);
      settings.set(name, value);
    } else if (type === ready) {
      this.#pipeline.receiveReady(statusIn(head));
      if (this.#pipeline.isIdle) names.endTransaction();
      turn?.answered(true);
    }
  }

  #takeError(head: Buffer): void {
    const { turn } = this.#session;
    const serverError = readError(head);
    const refusal = this.#pipeline.current?.refusal;
    const stop = refusal ?? (turn?.state === 'running' ? turn.failed(serverError) : undefined);
    if (stop && !serverError.isFatal) {
      this.#relay.drop();
      this.#relay.insert(errorFor(stop));
    } else this.#relay.pass();
    this.#pipeline.receive(error);
    if (this.#pipeline.isDrained) turn?.answered(false);
  }

  #takeAnswer(side: SideQuery, type: number, head: Buffer): void {
    const endsGroup = type === error && (!side.standsAlone || readError(head).isFatal);
    if (endsGroup || type === notification || type === parameterStatus) this.#relay.pass();
    else this.#relay.drop();
    side.receive(type, head);
    if (type === ready) this.#pipeline.receiveReady(statusIn(head));
    else this.#pipeline.receive(type);
    if (this.#pipeline.current?.side) return;
    this.#session.backend.side = undefined;
    side.finish();
  }
}

const statusIn = (body: Buffer) => String.fromCharCode(body[0] ?? 0) as Pipeline['status'];
