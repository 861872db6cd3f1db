import type { Stop } from '../../core/stop.ts';
import { fromClient, fromServer } from '../wire/messages.ts';
import type { SideQuery } from './side-query.ts';

/** A message that Postgres has been sent, and has not finished answering. */
export interface Sent {
  type: number;
  /** Whether it runs on the session's slot. */
  isAdmitted?: boolean;
  /** Whether it claims a name for a statement that takes no slot. That fails if the name is in use. */
  claimsName?: boolean;
  /** It is the proxy's own, and the client must not see the answers. */
  side?: SideQuery;
  /** It is meant to fail, and the client is to see this in place of the error. */
  refusal?: Stop;
  /** Called if it fails, or is skipped. */
  undo?: () => void;
}

const { query, parse, bind, describe, execute, close, flush, sync, functionCall } = fromClient;
const { copyData, copyDone, copyFail, terminate } = fromClient;

/** The replies that finish the answer to each message. */
const lastReplies = new Map<number, number[]>([
  [parse, [fromServer.parseComplete]],
  [bind, [fromServer.bindComplete]],
  [describe, [fromServer.rowDescription, fromServer.noData]],
  [execute, [fromServer.commandComplete, fromServer.emptyQuery, fromServer.portalSuspended]],
  [close, [fromServer.closeComplete]],
]);

/** Enough to keep Postgres busy, and few enough that to take one off the front stays cheap. */
const maxUnanswered = 4096;

const endsGroup = (type: number) => type === sync || type === query || type === functionCall;
const endsCopy = (type: number) => type === copyDone || type === copyFail;

/**
 * Follows Postgres through the messages that it has been sent, so as to know which one each reply
 * answers, and when it has nothing left to do. A *group* is the messages up to a Sync or a Query,
 * and Postgres ends its answer to each with ReadyForQuery.
 */
export class Pipeline {
  /** As of the last ReadyForQuery: idle, in a transaction, or in one that has failed. */
  status: 'I' | 'T' | 'E' = 'I';
  /** After an error in the extended protocol, Postgres ignores all up to the next Sync. */
  isSkipping = false;
  /** While it takes the data of a `COPY`, it ignores Sync. */
  isCopyingIn = false;
  isGroupOpen = false;
  /** Whether the open group has a portal or a transaction that a Sync would end. */
  groupHasRun = false;
  /** Whether anything has been admitted in this transaction. */
  transactionHasRun = false;
  /** Whether Postgres may be keeping replies back, for want of a Flush. */
  needsFlush = false;
  #sent: Sent[] = [];
  #groups = 0;
  #admitted = 0;
  #claims = 0;

  /** The message that Postgres is answering. */
  get current(): Sent | undefined {
    return this.#sent[0];
  }

  get isDrained(): boolean {
    return this.#sent.length === 0;
  }

  /** Whether the client's next message must wait until Postgres has answered some. */
  get isFull(): boolean {
    return this.#sent.length >= maxUnanswered;
  }

  get isIdle(): boolean {
    return this.status === 'I' && this.isDrained && !this.isGroupOpen;
  }

  get awaitsReady(): boolean {
    return this.#groups > 0;
  }

  get hasAdmittedWork(): boolean {
    return this.#admitted > 0;
  }

  /** Whether a claim to a name may yet fail, and Postgres still run the next message. */
  get awaitsClaim(): boolean {
    return this.#claims > 0 && this.awaitsReady;
  }

  /** Whether Postgres is sure to refuse any statement but one that ends the transaction. */
  get hasFailed(): boolean {
    return this.status === 'E' && !this.awaitsReady && !this.groupHasRun;
  }

  send(sent: Sent): void {
    const { type } = sent;
    if (type === flush) this.needsFlush = false;
    else if (endsCopy(type)) this.#sendEndOfCopy(sent);
    else if (type === copyData || type === terminate || (type === sync && this.isCopyingIn)) return;
    else if (this.isSkipping && type !== sync) sent.undo?.();
    else {
      const isLast = endsGroup(type);
      this.#sent.push(sent);
      if (isLast) this.#groups++;
      if (sent.isAdmitted) this.#admitted++;
      if (sent.claimsName) this.#claims++;
      this.transactionHasRun ||= this.hasAdmittedWork;
      this.isGroupOpen = this.needsFlush = !isLast;
      this.groupHasRun = !isLast && (this.groupHasRun || type === bind || type === execute);
      this.isSkipping = !isLast && sent.refusal !== undefined;
    }
  }

  receive(type: number): void {
    const current = this.#sent[0];
    if (!current) return;
    if (type === fromServer.error) this.#fail(current);
    else if (type === fromServer.copyIn) this.#beginCopy(current);
    else if (lastReplies.get(current.type)?.includes(type)) this.#finish();
  }

  receiveReady(status: Pipeline['status']): void {
    this.status = status;
    const current = this.#sent[0];
    if (current && endsGroup(current.type)) this.#finish();
    // A `COPY` that fails before it reads anything has not swallowed the Sync behind it after all.
    else if (!current) this.isSkipping = this.isGroupOpen = this.groupHasRun = false;
    if (status === 'I') this.transactionHasRun = this.hasAdmittedWork;
  }

  #sendEndOfCopy(sent: Sent): void {
    if (this.isCopyingIn) this.isCopyingIn = false;
    // A client may send its data before Postgres has asked for it.
    else if (!this.isDrained) this.#sent.push(sent);
  }

  #beginCopy(current: Sent): void {
    while (this.#sent[1]?.type === sync) {
      this.#sent.splice(1, 1);
      this.#groups--;
    }
    if (endsCopy(this.#sent[1]?.type ?? 0)) this.#sent.splice(1, 1);
    else this.isCopyingIn = true;
    if (current.type === execute && !this.awaitsReady) this.isGroupOpen = this.groupHasRun = true;
  }

  #fail(current: Sent): void {
    this.isCopyingIn = false;
    if (endsGroup(current.type)) {
      current.undo?.();
      return;
    }
    const skipped: Sent[] = [];
    while (this.#sent[0] && this.#sent[0].type !== sync) skipped.push(this.#finish());
    for (const sent of skipped.reverse()) sent.undo?.();
    if (this.isDrained) this.isSkipping = this.isGroupOpen = true;
  }

  #finish(): Sent {
    const sent = this.#sent.shift() as Sent;
    if (endsGroup(sent.type)) this.#groups--;
    if (sent.isAdmitted) this.#admitted--;
    if (sent.claimsName) this.#claims--;
    while (endsCopy(this.#sent[0]?.type ?? 0)) this.#sent.shift();
    return sent;
  }
}
