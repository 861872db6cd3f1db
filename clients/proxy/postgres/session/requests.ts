import { FatalError, fromClient, protocolError } from '../wire/messages.ts';
import type { Relay } from '../wire/relay.ts';
import type { Names, Request } from './names.ts';
import type { Session } from './session.ts';
import { explain } from './side-query.ts';
import { Turn } from './turn.ts';

const { query, parse, bind, describe, execute, close, flush, sync, functionCall } = fromClient;
const { copyData, copyDone, copyFail, terminate } = fromClient;

/** Postgres's own limits, by the type of message. */
const [short, long] = [10_000, 2 ** 30 - 5];
const maxBodyBytes = new Map<number, number>([
  ...[query, parse, bind, functionCall, copyData].map((type) => [type, long] as const),
  ...[describe, execute, close, flush, sync, copyDone, copyFail, terminate].map(
    (type) => [type, short] as const,
  ),
]);

const isRequest = (type: number) =>
  type === query || type === bind || type === execute || type === parse || type === functionCall;

/** Passes a client's messages to Postgres in order, and stops at one that must wait for a slot. */
export class Requests {
  readonly #session: Session;
  readonly #relay: Relay;
  readonly #names: Names;
  /** The message at the front, if it has been read and left there. */
  #held: Request | undefined;

  constructor(session: Session) {
    this.#session = session;
    this.#relay = session.link.toServer;
    this.#names = session.names;
  }

  forward(): void {
    const { backend } = this.#session;
    const { pipeline } = backend;
    while (!backend.isBusy && !pipeline.isFull && this.#relay.next() && this.#forwardNext());
    // Only replies free the slot or make room, and the client may never ask for them.
    if (this.#session.turn?.state === 'running' || pipeline.isFull) backend.flush();
  }

  #forwardNext(): boolean {
    const relay = this.#relay;
    const { type } = relay;
    checkHeader(relay);
    if (isRequest(type) || type === close) {
      const head = relay.head();
      if (!head) return false;
      if (type === close) this.#names.close(head);
      else {
        if (this.#session.backend.pipeline.awaitsClaim) return this.#awaitReplies();
        this.#held ??= this.#names.read(type, head, relay.isShort);
        return this.#forwardRequest(this.#held);
      }
    }
    this.#session.backend.pipeline.send({ type });
    relay.pass();
    return true;
  }

  #awaitReplies(): false {
    this.#session.backend.flush();
    return false;
  }

  #forwardRequest(request: Request): boolean {
    const { backend } = this.#session;
    const needsSlot = this.#needsSlot(request);
    const turn = needsSlot ? this.#turnFor(request) : undefined;
    if (needsSlot && !turn) return false;
    this.#held = undefined;
    if (turn?.state === 'refused' && turn.stop) {
      backend.failWith(turn.stop, request.type !== query && request.type !== functionCall);
      this.#relay.drop();
      turn.end();
      return true;
    }
    turn?.sent(request);
    const undo = this.#names.sent(request);
    const claimsName = undo && request.name !== '' && !request.written.traits.needsSlot;
    backend.pipeline.send({ type: request.type, isAdmitted: needsSlot, claimsName, undo });
    this.#relay.pass();
    return true;
  }

  #needsSlot({ type, statement: { traits } }: Request): boolean {
    const { turn, backend } = this.#session;
    if (turn && turn.state !== 'running' && turn.state !== 'ended') return true;
    if (!traits.needsSlot || backend.pipeline.isSkipping) return false;
    if (backend.pipeline.hasFailed && !traits.endsTransaction) return false;
    // A statement that is only prepared would otherwise wait once now, and again when it is run.
    return type !== parse || this.#afterParse()?.type !== sync;
  }

  /** The turn that has a slot for the request, or has been refused one. Until then, none. */
  #turnFor(request: Request): Turn | undefined {
    const session = this.#session;
    const { turn, backend } = session;
    if (turn?.state === 'running') {
      // Each group is admitted by itself, so that no client keeps a slot by keeping its pipe full.
      if (backend.pipeline.awaitsReady) return undefined;
      if (turn.covers(request.statement)) return turn;
      if (!backend.pipeline.isDrained) return undefined;
      turn.end();
    }
    if (turn && turn.state !== 'ended') return turn.state === 'waiting' ? undefined : turn;
    session.turn = new Turn(session, request.statement);
    this.#submit(session.turn, request);
    return undefined;
  }

  #submit(turn: Turn, request: Request): void {
    const { backend, guard, explains } = this.#session;
    const { traits } = request.written;
    const wantsCost =
      explains &&
      traits.hasPlan &&
      backend.pipeline.isIdle &&
      !guard.predictor.knows(traits.shape.id);
    const side = wantsCost && explain(request, this.#bindOf(request), (cost) => turn.submit(cost));
    if (side) backend.ask(side);
    else turn.submit();
  }

  #bindOf({ type, body }: Request): Buffer | undefined {
    if (type === bind) return body;
    const next = type === parse ? this.#afterParse() : undefined;
    return next?.type === bind ? next.body : undefined;
  }

  /** The first message behind a Parse that is no Describe, if it has come. */
  #afterParse() {
    for (const next of this.#relay.following()) if (next.type !== describe) return next;
    return undefined;
  }
}

function checkHeader({ type, bodyLength }: Relay): void {
  const limit = maxBodyBytes.get(type);
  if (limit === undefined)
    throw protocolError(`Postgres's protocol has no message of type ${type}.`);
  if (bodyLength <= limit) return;
  const fault = `A message has ${bodyLength} bytes, and the limit for its type is ${limit}.`;
  throw new FatalError('too-large', '54000', fault);
}
