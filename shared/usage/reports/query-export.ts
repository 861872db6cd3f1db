import * as z from 'zod';
import type { ExportedQuery, ExportPage, ExportQuery } from '../../api/usage-routes.ts';
import type { Caller } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import { jsonBytes, maxReplyBytes } from '../../core/reply-size.ts';
import { newestEntries } from '../../jobs/job-index.ts';
import { listedAt, retentionMs } from '../../jobs/job-item.ts';
import { JobStore } from '../../jobs/job-store.ts';
import type { Platform } from '../../platform/platform.ts';
import { lineOf, unloggedAttempts } from '../log/attempt-lines.ts';
import { BatchRecords, batchName } from '../log/batch-records.ts';
import { type Objects, QueryLog } from '../log/query-log.ts';
import { ShapeStore } from '../log/shape-store.ts';
import { type Filter, filterFor, passes } from './filter.ts';

/** Where an export goes on: in the history, newest first, and then in the query log, oldest first. */
const placeSchema = z.union([
  z.object({ beforeJob: z.string().regex(/^\d{14}#[\w.~-]{0,128}$/) }),
  z.object({ batch: z.string().regex(/^\d[\w/-]{1,99}$/), line: z.int().min(0) }),
]);
type Place = z.output<typeof placeSchema>;

interface Selection {
  since: number;
  until: number;
  filter: Filter;
}

const jobsInPage = 1000;
const batchesInPage = 5000;
/** Bounds what one page costs when its filters pass little of the log. */
const maxLinesExamined = 200_000;

/** Every query of a period, from the job history and from the query log, each once. */
export class QueryExport {
  readonly #platform: Platform;
  readonly #jobs: JobStore;
  readonly #log: QueryLog;
  readonly #batches: BatchRecords;
  readonly #shapes: ShapeStore;

  constructor(platform: Platform, bucket: Objects) {
    this.#platform = platform;
    this.#jobs = new JobStore(platform);
    this.#log = new QueryLog(platform, bucket);
    this.#batches = new BatchRecords(platform);
    this.#shapes = new ShapeStore(platform);
  }

  async page(caller: Caller, query: ExportQuery): Promise<ExportPage> {
    const { clock, settings } = this.#platform;
    const oldestKept = Math.max(0, Math.ceil(clock.now() - retentionMs(settings)));
    const selection = {
      since: Math.max(oldestKept, query.since ? Date.parse(query.since) : 0),
      until: Math.max(0, Date.parse(query.until ?? '9999-01-01')),
      filter: filterFor(caller, query),
    };
    const place = query.cursor
      ? placeOf(query.cursor)
      : { beforeJob: listedAt(selection.until, '') };
    const page = new Page();
    const next =
      'beforeJob' in place
        ? await this.#addJobs(page, selection, place.beforeJob)
        : await this.#addLog(page, selection, place);
    const nextCursor = next && Buffer.from(JSON.stringify(next)).toString('base64url');
    return { queries: page.queries, shapes: Object.fromEntries(page.shapes), nextCursor };
  }

  async #addJobs(page: Page, { since, filter }: Selection, before: string): Promise<Place> {
    const { table, clock } = this.#platform;
    const index = filter.user === undefined ? 'byTime' : 'byUser';
    const listing = {
      index,
      values: [filter.user ?? ''],
      from: listedAt(since, ''),
      before,
    } as const;
    const { entries, hasMore } = await newestEntries(table, listing, jobsInPage);
    const jobs = await this.#jobs.getMany(entries.map(({ sk }) => sk));
    let beforeJob = before;
    for (const entry of entries) {
      if (page.isFull) return { beforeJob };
      const job = jobs.get(entry.sk);
      const found = job ? unloggedAttempts(job).map((each) => lineOf(job, each, clock.now())) : [];
      for (const { line, shape } of found) if (passes(line, filter)) page.add(line, shape?.text);
      beforeJob = entry.listedAt;
    }
    return hasMore ? { beforeJob } : { batch: batchName({ startsAt: since, id: '' }), line: 0 };
  }

  async #addLog(page: Page, selection: Selection, from: { batch: string; line: number }) {
    const { records, next } = await this.#batches.from(from.batch, batchesInPage);
    const texts = new Map<string, string>();
    let examined = 0;
    for (const { sk: batch, firstCreatedAt } of records) {
      if (firstCreatedAt >= selection.until) continue;
      if (examined >= maxLinesExamined) return { batch, line: 0 };
      const lines = await this.#log.read(batch);
      examined += lines.length;
      const wanted = [...lines.entries()]
        .slice(batch === from.batch ? from.line : 0)
        .filter(([, line]) => isSelected(line, selection));
      const unknown = wanted.flatMap(([, { shape }]) => (shape && !texts.has(shape) ? shape : []));
      for (const [id, text] of await this.#shapes.texts(unknown)) texts.set(id, text);
      for (const [index, line] of wanted) {
        if (page.isFull) return { batch, line: index };
        page.add(line, texts.get(line.shape ?? ''));
      }
    }
    return next === undefined ? undefined : { batch: next, line: 0 };
  }
}

class Page {
  readonly queries: ExportedQuery[] = [];
  readonly shapes = new Map<string, string>();
  #bytes = 0;

  get isFull(): boolean {
    return this.#bytes >= maxReplyBytes;
  }

  add(query: ExportedQuery, shapeText: string | undefined): void {
    this.queries.push(query);
    this.#bytes += jsonBytes(query);
    if (query.shape === undefined || shapeText === undefined || this.shapes.has(query.shape))
      return;
    this.shapes.set(query.shape, shapeText);
    this.#bytes += jsonBytes({ [query.shape]: shapeText });
  }
}

function isSelected(line: ExportedQuery, { since, until, filter }: Selection): boolean {
  const createdAt = Date.parse(line.createdAt);
  return createdAt >= since && createdAt < until && passes(line, filter);
}

function placeOf(cursor: string): Place {
  try {
    return placeSchema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    throw new Problem('invalid-request', 'cursor: send the `nextCursor` of a page as it came.');
  }
}
