import type { LogBatch, LogRow, QueryKind } from '../../../shared/api/log-batch.ts';
import { ListMap } from '../../../shared/core/list-map.ts';
import type { Shape } from '../../../shared/masking/shape.ts';

/** A query that has ended. Other fields are ignored, so a lease's options may be spread into it. */
export interface FinishedQuery extends Omit<QueryKind, 'shape'> {
  sql?: string;
  /** In place of `sql`, from a caller that has already found it. */
  shape?: Shape;
  waitMs: number;
  /** Absent if it never got a slot. */
  runMs?: number;
  cost?: number;
  expectedSeconds?: number;
  /** Only if it has a job record. */
  jobId?: string;
}

const hourMs = 3_600_000;
const maxLength = 1_000_000;
const maxShapes = 200;
/** As JSON, at the most. */
const rowLength = 32;
const longerRowLength = 128;

/** A batch that is still being filled. */
export class BatchDraft {
  readonly #kinds: QueryKind[] = [];
  readonly #indexes = new ListMap<number>();
  readonly #rows: LogRow[] = [];
  readonly #shapes: Shape[] = [];
  #length = 0;

  constructor(readonly startsAt: number) {}

  /** The log has a folder for each hour, so a batch does not outlast its own. */
  accepts(now: number): boolean {
    const isSameHour = Math.floor(now / hourMs) === Math.floor(this.startsAt / hourMs);
    const hasRoom = this.#length < maxLength && this.#shapes.length < maxShapes;
    return hasRoom && isSameHour && now >= this.startsAt;
  }

  addShape(shape: Shape): void {
    this.#shapes.push(shape);
    this.#length += shape.text.length;
  }

  add(query: FinishedQuery, shape: string | undefined, now: number): void {
    const { waitMs, runMs, cost, expectedSeconds, jobId } = query;
    const ran = runMs === undefined ? null : duration(runMs);
    const row: LogRow = [
      this.#indexOfKind(query, shape),
      now - this.startsAt,
      duration(waitMs),
      ran,
    ];
    const isLonger = (cost ?? expectedSeconds ?? jobId) !== undefined;
    if (isLonger) row.push(figure(cost), figure(expectedSeconds), text(jobId, 128));
    this.#rows.push(row);
    this.#length += isLonger ? longerRowLength : rowLength;
  }

  toBatch(id: string, dropped: number): LogBatch {
    const kinds = this.#kinds;
    const { startsAt } = this;
    return { format: 1, id, startsAt, kinds, queries: this.#rows, shapes: this.#shapes, dropped };
  }

  #indexOfKind(query: FinishedQuery, shape: string | undefined): number {
    const kind: QueryKind = {
      queue: query.queue,
      state: query.state,
      slots: query.slots === 1 ? undefined : query.slots,
      memoryBytes: Number.isFinite(query.memoryBytes) ? query.memoryBytes : undefined,
      direct: query.direct,
      workloadClass: text(query.workloadClass),
      queryType: text(query.queryType),
      source: text(query.source),
      tag: text(query.tag),
      tags: Array.isArray(query.tags)
        ? query.tags.slice(0, 32).map((tag) => text(tag) ?? '')
        : undefined,
      label: text(query.label),
      engine: text(query.engine),
      user: text(query.user) ?? '',
      shape,
    };
    return this.#indexes.ensure(Object.values(kind), () => {
      this.#length += JSON.stringify(kind).length;
      return this.#kinds.push(kind) - 1;
    });
  }
}

// No server has checked these values, and one that it refused would hold up the whole log.
const duration = (ms: number) => Math.min(1e12, Math.max(0, Math.round(ms * 1000) / 1000 || 0));
const figure = (value: unknown) => (typeof value === 'number' ? value : null);
const text = (value: unknown, length = 512) =>
  typeof value === 'string' ? value.slice(0, length) : undefined;
