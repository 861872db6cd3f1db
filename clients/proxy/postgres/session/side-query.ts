import { endOfString, fromClient, fromServer, int32, message } from '../wire/messages.ts';
import type { Request } from './names.ts';

/**
 * A question that the proxy asks on a client's own connection, so with no password of its own. It
 * goes by a name that no client uses, because a simple Query would destroy the unnamed statement.
 */
export class SideQuery {
  readonly messages: Buffer[];
  /** Whether it ends in a Sync. If not, it is part of the client's group, and so are its errors. */
  readonly standsAlone: boolean;
  readonly #onAnswer: (answer: string | undefined) => void;
  #answer: string | undefined;
  #rowsToSkip: number;

  /** `onAnswer` gets the first column of a row, or `undefined` if the query failed. */
  constructor(messages: Buffer[], onAnswer: (answer: string | undefined) => void, row = 0) {
    this.messages = messages;
    this.standsAlone = messages.at(-1) === sync;
    this.#onAnswer = onAnswer;
    this.#rowsToSkip = row;
  }

  receive(type: number, body: Buffer): void {
    // A row begins with the number of its columns, and the length of the first.
    if (type === fromServer.dataRow && this.#rowsToSkip-- === 0) {
      this.#answer = body.toString('latin1', 6, 4096);
    }
  }

  finish(): void {
    this.#onAnswer(this.#answer);
  }
}

const name = 'sluice proxy';
const none = Buffer.alloc(2);
const noParameters = Buffer.concat([none, none]);
const sync = message(fromClient.sync);
export const flush = message(fromClient.flush);
const closeBoth = [message(fromClient.close, `P${name}`), message(fromClient.close, `S${name}`)];

/** A definition is SQL and the types of its parameters. Values are as a Bind has them. */
function run(definition: Buffer, values: Buffer = noParameters): Buffer[] {
  return [
    message(fromClient.parse, name, definition),
    message(fromClient.bind, name, name, values, none),
    message(fromClient.execute, name, int32(0)),
    ...closeBoth,
  ];
}

const runSql = (sql: string) => run(Buffer.concat([Buffer.from(`${sql}\0`), none]));

/** An error skips the messages that close the statement, so they are sent again, before and after. */
const cleanUp = [sync, ...closeBoth];

/** Postgres's idle timeouts start again at each Sync. */
export const keepAlive = () => new SideQuery([sync], () => {});

const limitPlanning = runSql(
  `SELECT pg_catalog.set_config('lock_timeout', '20ms', true),
     pg_catalog.set_config('statement_timeout', '1s', true), pg_catalog.set_config('jit', 'off', true)`,
);

/**
 * Asks for the planner's cost of a request, given the Bind that has its parameters, if it is not a
 * Query. The session must be idle, since an error would abort its transaction.
 */
export function explain(
  { type, body, definition }: Request,
  bind: Buffer | undefined,
  onCost: (cost: number | undefined) => void,
): SideQuery | undefined {
  if (!body) return undefined;
  const isQuery = type === fromClient.query;
  const parsed = type === fromClient.parse ? body.subarray(endOfString(body, 0) + 1) : definition;
  const subject = isQuery ? Buffer.concat([body, none]) : parsed;
  const values = isQuery ? noParameters : bind && valuesIn(bind);
  if (!subject || !values) return undefined;
  const plan = run(Buffer.concat([Buffer.from('EXPLAIN (COSTS) '), subject]), values);
  const onPlan = (line = '') =>
    onCost(Number(/\(cost=[\d.]+?\.\.([\d.]+) /.exec(line)?.[1]) || undefined);
  return new SideQuery([...closeBoth, ...limitPlanning, ...plan, ...cleanUp, sync], onPlan, 1);
}

/** The part of a Bind between its names and the formats of its results, if it is well formed. */
function valuesIn(bind: Buffer): Buffer | undefined {
  const start = endOfString(bind, endOfString(bind, 0) + 1) + 1;
  if (start + 2 > bind.length) return undefined;
  let at = start + 2 + 2 * bind.readUInt16BE(start);
  if (at + 2 > bind.length) return undefined;
  let left = bind.readUInt16BE(at);
  for (at += 2; left > 0 && at + 4 <= bind.length; left--) {
    at += 4 + Math.max(0, bind.readInt32BE(at));
  }
  return left === 0 && at <= bind.length ? bind.subarray(start, at) : undefined;
}

/** `holds` is about the only locks that outlast a transaction. */
export type LockAnswer = 'blocks' | 'holds' | 'free';

const lockQuestion = runSql(
  `SELECT CASE
     WHEN pg_catalog.bool_or(CASE WHEN granted THEN false
       ELSE pg_catalog.pg_backend_pid() = ANY (pg_catalog.pg_blocking_pids(pid)) END) THEN 'blocks'
     WHEN pg_catalog.bool_or(locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid()) THEN 'holds'
     ELSE 'free' END FROM pg_catalog.pg_locks`,
);
const savepoint = runSql('SAVEPOINT sluice_proxy');
const undo = [...runSql('ROLLBACK TO sluice_proxy'), ...runSql('RELEASE sluice_proxy')];

const lockChecks = {
  idle: [...closeBoth, ...lockQuestion, ...cleanUp, sync],
  /** The savepoint keeps an error from aborting the client's transaction. */
  transaction: [...closeBoth, ...savepoint, ...lockQuestion, ...cleanUp, ...undo, sync],
  /** A Sync would commit the client's group. */
  group: [...closeBoth, ...lockQuestion, flush],
};

/** Asks whether any other session waits for a lock that this one holds. */
export function lockCheck(
  within: keyof typeof lockChecks,
  onAnswer: (answer: LockAnswer | undefined) => void,
): SideQuery {
  return new SideQuery(lockChecks[within], (answer) => onAnswer(answer as LockAnswer | undefined));
}
