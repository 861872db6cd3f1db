import type { Doubt } from '../sql/naming.ts';
import { readStatement, type Statement, unknownStatement } from '../sql/statement.ts';
import { endOfString, fromClient } from '../wire/messages.ts';
import { NameTable } from './name-table.ts';

/** A client's message that makes Postgres work on a statement. */
export interface Request {
  type: number;
  /** For `EXECUTE` and `FETCH`, this is the statement that they name. */
  statement: Statement;
  /** The message's body, or `undefined` if it is too long to hold. */
  body: Buffer | undefined;
  /** Whether its time in the engine says how long its statement takes. */
  isFullRun: boolean;
  /** Whether it leaves rows for later requests to fetch. */
  leavesRows: boolean;
  /** For a Bind, what its statement's Parse had after the name. */
  definition?: Buffer;
  /** The statement as the client wrote it, and the name that the message gives or uses. */
  written: Statement;
  name: string;
}

interface Prepared {
  statement: Statement;
  definition?: Buffer;
}

interface Portal {
  statement: Statement;
  hasRun: boolean;
  /** A cursor may outlive its transaction. */
  isCursor: boolean;
}

const statementMark = 'S'.charCodeAt(0);

/** The statements behind the names of one session's prepared statements, portals and cursors. */
export class Names {
  readonly #prepared = new NameTable<Prepared>();
  readonly #portals = new NameTable<Portal>();
  /** How often the names have been in doubt. */
  #doubts = 0;

  /** Reads a Query, Parse, Bind, Execute or FunctionCall. It changes nothing until it is `sent`. */
  read(type: number, head: Buffer, isWhole: boolean): Request {
    const end = endOfString(head, 0);
    const first = end === 0 ? '' : head.toString('utf8', 0, end);
    const body = isWhole ? head : undefined;
    if (type === fromClient.query) return this.#request(type, readStatement(first, isWhole), body);
    if (type === fromClient.functionCall) return this.#request(type, unknownStatement, body);
    if (type === fromClient.execute) {
      const portal = this.#portals.get(first);
      const request = this.#request(type, portal?.statement ?? unknownStatement, body, first);
      request.isFullRun &&= !portal?.hasRun;
      request.leavesRows ||= end + 5 <= head.length && head.readInt32BE(end + 1) > 0;
      return request;
    }
    const secondEnd = endOfString(head, end + 1);
    const second = head.toString('utf8', end + 1, secondEnd);
    const prepared =
      type === fromClient.parse
        ? { statement: readStatement(second, secondEnd < head.length) }
        : this.#prepared.get(second);
    const request = this.#request(type, prepared?.statement ?? unknownStatement, body, first);
    request.isFullRun = false;
    request.definition = prepared?.definition;
    return request;
  }

  /** Notes that a request has gone to Postgres. The result, if any, undoes that should it fail. */
  sent({ type, name, written, body }: Request): (() => void) | undefined {
    if (type === fromClient.parse) {
      // A copy, so that the chunk that it came in can be freed.
      const definition = body && Buffer.from(body.subarray(endOfString(body, 0) + 1));
      return this.#prepare(name, { statement: written, definition });
    }
    if (type === fromClient.bind) {
      this.#portals.set(name, { statement: written, hasRun: false, isCursor: false });
      return name === '' ? undefined : () => this.#portals.forget(name);
    }
    if (type === fromClient.execute) this.#markRun(name);
    const isPartlyRead = type === fromClient.query && !body;
    const doubt = written.traits.doubt ?? (isPartlyRead ? 'slotless' : undefined);
    if (doubt) this.#doubt(doubt);
    return written.traits.naming && this.#obey(written);
  }

  /** Follows a Close. */
  close(body: Buffer): void {
    const names = body[0] === statementMark ? this.#prepared : this.#portals;
    names.forget(body.toString('utf8', 1, endOfString(body, 1)));
  }

  endTransaction(): void {
    this.#portals.forgetIf(({ isCursor }) => !isCursor);
  }

  #request(type: number, written: Statement, body: Buffer | undefined, name = ''): Request {
    const request: Request = {
      type,
      statement: written,
      body,
      isFullRun: written !== unknownStatement,
      leavesRows: false,
      definition: undefined,
      written,
      name,
    };
    const { naming } = written.traits;
    if (naming?.verb === 'execute') {
      request.statement = this.#prepared.get(naming.name)?.statement ?? written;
    } else if (naming?.verb === 'declare') {
      const query = readStatement(naming.query);
      if (query.traits.needsSlot) request.statement = query;
      request.isFullRun = false;
      request.leavesRows = true;
    } else if (naming?.verb === 'fetch') {
      const portal = this.#portals.get(naming.name);
      request.statement = portal?.statement ?? written;
      request.isFullRun = !portal?.hasRun;
      request.leavesRows = true;
    }
    // EXECUTE and FETCH always take a slot, whatever their name is thought to stand for.
    if (!request.statement.traits.needsSlot) request.statement = written;
    return request;
  }

  #doubt(doubt: Doubt): void {
    this.#doubts++;
    for (const names of [this.#prepared, this.#portals]) {
      if (doubt === 'all') names.forget();
      else names.forgetIf(isSlotless);
    }
  }

  #obey({ traits: { naming } }: Statement): (() => void) | undefined {
    if (naming?.verb === 'prepare') {
      return this.#prepare(naming.name, { statement: workIn(naming.query) });
    }
    if (naming?.verb === 'declare') {
      const statement = workIn(naming.query);
      this.#portals.set(naming.name, { statement, hasRun: false, isCursor: true });
    }
    if (naming?.verb === 'fetch') this.#markRun(naming.name);
    if (naming?.verb === 'deallocate' || naming?.verb === 'discard') {
      this.#prepared.forget(naming.name);
    }
    if (naming?.verb === 'close' || naming?.verb === 'discard') this.#portals.forget(naming.name);
    return undefined;
  }

  #prepare(name: string, prepared: Prepared): () => void {
    const before = this.#prepared.get(name);
    const doubts = this.#doubts;
    this.#prepared.set(name, prepared);
    return () => {
      if (this.#prepared.get(name) !== prepared) return;
      if (before && doubts === this.#doubts) this.#prepared.set(name, before);
      else this.#prepared.forget(name);
    };
  }

  #markRun(name: string): void {
    const portal = this.#portals.get(name);
    if (portal) portal.hasRun = true;
  }
}

/** SQL can prepare or declare only work, so what looks like none has been misread. */
function workIn(sql: string): Statement {
  const statement = readStatement(sql);
  return statement.traits.needsSlot ? statement : unknownStatement;
}

/** SQL cannot replace the unnamed statement or portal. */
const isSlotless = ({ statement }: Prepared | Portal, name: string) =>
  name !== '' && !statement.traits.needsSlot;
