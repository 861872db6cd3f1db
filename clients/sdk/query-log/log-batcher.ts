import type { LogBatch } from '../../../shared/api/log-batch.ts';
import type { Clock } from '../../../shared/core/clock.ts';
import { type Shape, shapeOf } from '../../../shared/masking/shape.ts';
import { BatchDraft, type FinishedQuery } from './batch-draft.ts';

export interface LogBatcherOptions {
  /** Its time must be that since the epoch. */
  clock: Pick<Clock, 'now'>;
  /** Makes a batch's id, which must be unique: `randomUUID` will do. */
  newId: () => string;
  /** Told when the batcher begins to drop queries. */
  warn?: (message: string) => void;
  /** How much may wait to be sent, as JSON. The default holds about a million queries. */
  maxBytes?: number;
}

/** Storing a batch costs about as much as one query with a lease of its own. */
const sendAfterMs = 20_000;

/** The server keeps a text for longer than this after it was last sent. */
const resendShapeAfterMs = 86_400_000;
const maxShapesKnown = 50_000;

/**
 * Gathers finished queries into batches for the query log. It has no timer, and does no I/O: its
 * owner takes a batch, sends it until the server has it, and acknowledges it.
 */
export class LogBatcher {
  readonly #options: LogBatcherOptions;
  /** Batches that will not change again, oldest first. As text they take the least memory. */
  readonly #sealed: { id: string; json: string }[] = [];
  #sealedBytes = 0;
  #draft: BatchDraft | undefined;
  readonly #shapeSentAt = new Map<string, number>();
  #droppedSinceSeal = 0;

  constructor(options: LogBatcherOptions) {
    this.#options = options;
  }

  /** Notes a query that has just ended. Its SQL goes no further than its shape. */
  add(query: FinishedQuery): void {
    if (this.#sealedBytes >= (this.#options.maxBytes ?? 32 * 2 ** 20)) {
      this.#drop();
      return;
    }
    const now = Math.round(this.#options.clock.now());
    if (this.#draft?.accepts(now) === false) this.#seal();
    this.#draft ??= new BatchDraft(now);
    const shape = query.shape ?? (typeof query.sql === 'string' ? shapeOf(query.sql) : undefined);
    if (shape && this.#isNew(shape, now)) this.#draft.addShape(shape);
    this.#draft.add(query, shape?.id, now);
  }

  /** When `take` will next have a batch: `Infinity` if nothing waits to be sent. */
  get dueAt(): number {
    if (this.#sealed.length > 0 || this.#droppedSinceSeal > 0) return 0;
    return this.#draft ? this.#draft.startsAt + sendAfterMs : Infinity;
  }

  /**
   * The oldest batch that is due, or with `flush` that has any query in it. It is about 1 MB of
   * JSON at most, and is the same each time until it is acknowledged.
   */
  take({ flush = false } = {}): LogBatch | undefined {
    const isDue = flush ? this.dueAt < Infinity : this.dueAt <= this.#options.clock.now();
    if (isDue && this.#sealed.length === 0) this.#seal();
    return this.#sealed[0] && JSON.parse(this.#sealed[0].json);
  }

  /** Forgets a batch that the server has stored. To repeat this does no harm. */
  acknowledge({ id }: Pick<LogBatch, 'id'>): void {
    if (this.#sealed[0]?.id === id) this.#sealedBytes -= this.#sealed.shift()?.json.length ?? 0;
  }

  #seal(): void {
    const draft = this.#draft ?? new BatchDraft(Math.round(this.#options.clock.now()));
    const id = this.#options.newId();
    const json = JSON.stringify(draft.toBatch(id, this.#droppedSinceSeal));
    this.#sealed.push({ id, json });
    this.#sealedBytes += json.length;
    this.#draft = undefined;
    this.#droppedSinceSeal = 0;
  }

  #drop(): void {
    if (this.#droppedSinceSeal++ > 0) return;
    this.#options.warn?.(
      'Sluice has not taken the query log for so long that there is no room for more. Queries still run, but usage will lack them, and say how many.',
    );
  }

  #isNew({ id }: Shape, now: number): boolean {
    if (now - (this.#shapeSentAt.get(id) ?? -Infinity) < resendShapeAfterMs) return false;
    if (this.#shapeSentAt.size >= maxShapesKnown) this.#shapeSentAt.clear();
    this.#shapeSentAt.set(id, now);
    return true;
  }
}
