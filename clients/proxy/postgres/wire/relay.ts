import type { Duplex } from 'node:stream';
import { protocolError } from './messages.ts';

const headerBytes = 5;
/** The most of one message that is ever held in memory. The rest of it is streamed. */
export const maxHeadBytes = 100_000;
/** Reading goes on behind a message that is held, since that is how a closed socket shows. */
const maxHeldBytes = 128 * 1024;

const nothing = Buffer.alloc(0);

/**
 * One direction of a connection, as a stream of messages. Its owner looks at each message, and
 * passes it, drops it or leaves it for later. Those that pass together go out in one write.
 */
export class Relay {
  /** Of the message that `next` found. */
  type = 0;
  bodyLength = 0;
  readonly #source: Duplex;
  readonly #sink: Duplex;
  #bytes: Buffer = nothing;
  #at = 0;
  /** The bytes from here up to `#at` have passed, and are not yet in `#out`. */
  #passedFrom = 0;
  /** Chunks that came after `#bytes`. They are joined to it only when a head needs them. */
  #later: Buffer[] = [];
  #laterLength = 0;
  /** How much is still to come of a message that has been passed or dropped. */
  #tail = 0;
  #dropsTail = false;
  #out: Buffer[] = [];
  #afterTail: Buffer[] = [];
  #isPaused = false;

  constructor(source: Duplex, sink: Duplex) {
    this.#source = source;
    this.#sink = sink;
    sink.on('drain', () => this.#regulate()).on('close', () => this.#regulate());
  }

  /** Whether nothing that has come is left to deal with. */
  get isEmpty(): boolean {
    return this.#tail === 0 && this.#unread === 0;
  }

  get isMidMessage(): boolean {
    return this.#tail > 0;
  }

  /** Whether `head` gives the whole of the body. */
  get isShort(): boolean {
    return this.bodyLength <= maxHeadBytes;
  }

  push(chunk: Buffer): void {
    if (this.#unread === 0) this.#load(chunk);
    else {
      this.#later.push(chunk);
      this.#laterLength += chunk.length;
    }
  }

  /** Finds the next message, or the same one if it was left. It is false until its header has come. */
  next(): boolean {
    if (this.#tail > 0) this.#advance();
    if (!this.#has(headerBytes)) return false;
    this.type = this.#bytes[this.#at] as number;
    this.bodyLength = this.#bytes.readInt32BE(this.#at + 1) - 4;
    if (this.bodyLength < 0) throw protocolError('A message has an impossible length.');
    return true;
  }

  /** The body, or the start of a long one, once that much has come. */
  head(): Buffer | undefined {
    const length = headerBytes + Math.min(this.bodyLength, maxHeadBytes);
    if (!this.#has(length)) return undefined;
    return this.#bytes.subarray(this.#at + headerBytes, this.#at + length);
  }

  /** The whole messages that have come behind this one. */
  *following(): Generator<{ type: number; body: Buffer }> {
    this.#has(this.#unread);
    const bytes = this.#bytes;
    for (let at = this.#at + headerBytes + this.bodyLength; at + headerBytes <= bytes.length; ) {
      const end = at + 1 + bytes.readUInt32BE(at + 1);
      if (end > bytes.length || end < at + headerBytes) return;
      yield { type: bytes[at] as number, body: bytes.subarray(at + headerBytes, end) };
      at = end;
    }
  }

  pass(): void {
    const length = headerBytes + this.bodyLength;
    if (this.#at + length <= this.#bytes.length) this.#at += length;
    else this.#consume(false);
  }

  drop(): void {
    this.#consume(true);
  }

  /** Sends messages of the proxy's own, after all that has passed so far. */
  insert(messages: Buffer): void {
    if (this.#tail > 0 && !this.#dropsTail) this.#afterTail.push(messages);
    else {
      this.#collect();
      this.#out.push(messages);
    }
  }

  /** Writes what has passed, and stops reading for as long as the other side lags. */
  flush(): void {
    this.#collect();
    if (this.#at === this.#bytes.length) this.#load(nothing);
    const out = this.#out;
    if (out.length > 0) {
      const bytes = out.length === 1 ? (out[0] as Buffer) : Buffer.concat(out);
      this.#out = [];
      if (this.#sink.writable) this.#sink.write(bytes);
    }
    this.#regulate();
  }

  get #unread(): number {
    return this.#bytes.length - this.#at + this.#laterLength;
  }

  #regulate(): void {
    const mustPause = this.#sink.writableNeedDrain || this.#unread > maxHeldBytes;
    if (mustPause === this.#isPaused) return;
    this.#isPaused = mustPause;
    if (mustPause) this.#source.pause();
    else this.#source.resume();
  }

  #consume(drops: boolean): void {
    if (drops) this.#collect();
    this.#tail = headerBytes + this.bodyLength;
    this.#dropsTail = drops;
    this.#advance();
  }

  #advance(): void {
    while (this.#tail > 0 && this.#has(1)) {
      const step = Math.min(this.#tail, this.#bytes.length - this.#at);
      this.#at += step;
      this.#tail -= step;
      if (this.#dropsTail) this.#passedFrom = this.#at;
    }
    if (this.#tail > 0 || this.#afterTail.length === 0) return;
    for (const messages of this.#afterTail.splice(0)) this.insert(messages);
  }

  /** Whether this many unread bytes have come. If so, they are then side by side in `#bytes`. */
  #has(length: number): boolean {
    if (this.#at + length <= this.#bytes.length) return true;
    if (this.#unread < length) return false;
    this.#load(Buffer.concat([this.#bytes.subarray(this.#at), ...this.#later]));
    this.#later = [];
    this.#laterLength = 0;
    return true;
  }

  #load(bytes: Buffer): void {
    this.#collect();
    this.#bytes = bytes;
    this.#at = this.#passedFrom = 0;
  }

  #collect(): void {
    if (this.#at === this.#passedFrom) return;
    const isWhole = this.#at - this.#passedFrom === this.#bytes.length;
    this.#out.push(isWhole ? this.#bytes : this.#bytes.subarray(this.#passedFrom, this.#at));
    this.#passedFrom = this.#at;
  }
}
