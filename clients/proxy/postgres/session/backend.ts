import type { Stop, StopReason } from '../../core/stop.ts';
import type { Welcome } from '../login.ts';
import type { Upstream } from '../upstream.ts';
import type { Link } from '../wire/link.ts';
import { fromClient, message, report } from '../wire/messages.ts';
import { Pipeline, type Sent } from './pipeline.ts';
import { flush, type SideQuery } from './side-query.ts';

/** Pools such as HikariCP discard a connection at 08xxx or 57P0x, so a refusal is neither. */
const sqlStates: Record<StopReason, string> = {
  'rejected-by-rule': '42501',
  'queue-full': '53000',
  'queue-timeout': '53000',
  unavailable: '53000',
  revoked: '57014',
  'runtime-exceeded': '57014',
  canceled: '57014',
  shutdown: '57014',
};

export const errorFor = ({ reason, message }: Stop) => report('ERROR', sqlStates[reason], message);

/** A syntax error, which also explains itself in Postgres's log. */
const invalidSql = 'sluice refused a statement';
const failingQuery = message(fromClient.query, invalidSql);
const failingParse = message(fromClient.parse, 'sluice refusal', invalidSql, Buffer.alloc(2));
const copyFail = message(fromClient.copyFail, 'sluice stopped this statement');

/** The Postgres process of one session, and what the proxy itself can ask of it. */
export class Backend {
  readonly pipeline = new Pipeline();
  readonly pid: string | undefined;
  /** Side queries need Postgres 11. Redshift, which reports version 8, gets none. */
  readonly takesSideQueries: boolean;
  side: SideQuery | undefined;
  readonly #link: Link;
  readonly #upstream: Upstream;
  readonly #cancelKey: Buffer;
  #cancels = 0;

  constructor(link: Link, upstream: Upstream, { cancelKey, settings }: Welcome) {
    this.#link = link;
    this.#upstream = upstream;
    this.#cancelKey = cancelKey;
    this.pid = cancelKey.length < 4 ? undefined : String(cancelKey.readInt32BE());
    this.takesSideQueries = Number.parseInt(settings.get('server_version') ?? '', 10) >= 11;
  }

  /** Whether the client's messages must wait. A cancel that is on its way would hit the next one. */
  get isBusy(): boolean {
    return this.side !== undefined || this.#cancels > 0;
  }

  ask(side: SideQuery): void {
    this.side = side;
    for (const bytes of side.messages) this.#send(bytes, { side });
    this.#link.toServer.flush();
  }

  /** Has Postgres send the replies that it is keeping back. */
  flush(): void {
    if (this.pipeline.needsFlush) this.#send(flush);
  }

  /**
   * Makes Postgres fail in place of the client's next message. An error that the proxy made up would
   * leave the transaction alive, and a `COMMIT` would then save half of it.
   */
  failWith(refusal: Stop, isExtended: boolean): void {
    this.#send(isExtended ? failingParse : failingQuery, { refusal });
  }

  /** Postgres does not act on a cancel while it waits for the data of a `COPY`. */
  failCopy(): void {
    if (this.pipeline.isCopyingIn) this.#send(copyFail);
  }

  async cancel(): Promise<void> {
    this.#cancels++;
    try {
      await this.#upstream.cancel(this.#cancelKey);
    } finally {
      this.#cancels--;
      this.#link.readClient();
    }
  }

  #send(bytes: Buffer, sent?: Omit<Sent, 'type'>): void {
    this.#link.toServer.insert(bytes);
    this.pipeline.send({ type: bytes[0] as number, ...sent });
  }
}
