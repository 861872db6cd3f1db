import { readStatement, type Statement, unknownStatement } from '../sql/statement.ts';
import { endOfString, fromClient } from '../wire/messages.ts';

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

/** Of each kind. A name that is forgotten is still admitted, as an unknown statement. */
const maxNames = 5000;
const statementMark = 'S'.charCodeAt(0);

/** The statements behind the names of one session's prepared statements, portals and cursors. */
export class Names {
  readonly #prepared = new Map<string, Prepared>();
  readonly #portals = new Map<string, Portal>();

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
      setBounded(this.#portals, name, { statement: written, hasRun: false, isCursor: false });
      return undefined;
    }
    if (type === fromClient.execute) this.#markRun(name);
    return written.traits.naming && this.#obey(written);
  }

  /** Follows a Close. */
  close(body: Buffer): void {
    const names = body[0] === statementMark ? this.#prepared : this.#portals;
    names.delete(body.toString('utf8', 1, endOfString(body, 1)));
  }

  endTransaction(): void {
    if (this.#portals.size === 0) return;
    for (const [name, { isCursor }] of this.#portals) if (!isCursor) this.#portals.delete(name);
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
    return request;
  }

  #obey({ traits: { naming } }: Statement): (() => void) | undefined {
    if (naming?.verb === 'prepare') {
      return this.#prepare(naming.name, { statement: readStatement(naming.query) });
    }
    if (naming?.verb === 'declare') {
      const statement = readStatement(naming.query);
      setBounded(this.#portals, naming.name, { statement, hasRun: false, isCursor: true });
    }
    if (naming?.verb === 'fetch') this.#markRun(naming.name);
    if (naming?.verb === 'deallocate' || naming?.verb === 'discard') {
      forget(this.#prepared, naming.name);
    }
    if (naming?.verb === 'close' || naming?.verb === 'discard') forget(this.#portals, naming.name);
    return undefined;
  }

  #prepare(name: string, prepared: Prepared): () => void {
    const before = this.#prepared.get(name);
    setBounded(this.#prepared, name, prepared);
    return () => {
      if (this.#prepared.get(name) !== prepared) return;
      if (before) this.#prepared.set(name, before);
      else this.#prepared.delete(name);
    };
  }

  #markRun(name: string): void {
    const portal = this.#portals.get(name);
    if (portal) portal.hasRun = true;
  }
}

function setBounded<Value>(names: Map<string, Value>, name: string, value: Value): void {
  names.set(name, value);
  if (names.size > maxNames) names.delete(names.keys().next().value as string);
}

function forget(names: Map<string, unknown>, name: string | undefined): void {
  if (name === undefined) names.clear();
  else names.delete(name);
}
