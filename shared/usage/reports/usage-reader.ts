import { usageOrders } from '../../api/usage-orders.ts';
import type { Usage, UsageQuery, UsageRow, UsageSeries } from '../../api/usage-routes.ts';
import type { Caller } from '../../core/caller.ts';
import { chunks } from '../../core/chunks.ts';
import { mapLimited } from '../../core/map-limited.ts';
import { ReplyPage } from '../../core/reply-size.ts';
import { retentionMs } from '../../jobs/job-item.ts';
import type { Platform } from '../../platform/platform.ts';
import type { Objects } from '../log/query-log.ts';
import { ShapeStore } from '../log/shape-store.ts';
import { Packs } from '../rollup/packs.ts';
import { RollupStore } from '../rollup/rollup-store.ts';
import { type PendingByPeriod, RoundStore } from '../rollup/round-store.ts';
import { type Cell, coarsestView, type Dimension } from '../tallies/cells.ts';
import { type Period, periodName, roundDown } from '../tallies/periods.ts';
import { addTally, emptyTally, type Tally, tallyOf } from '../tallies/tally.ts';
import { BriefSums } from './brief-series.ts';
import { figuresOf } from './figures.ts';
import { type Filter, filterFor, passes } from './filter.ts';
import { periodsOf, rangeOf, stepLength } from './time-range.ts';

interface Question {
  by: Dimension;
  filter: Filter;
  pending: PendingByPeriod;
  /** With a step, each lies within one. */
  periods: Period[];
  stepMs: number | undefined;
}

/** Bounds the series that are added up for one reply, which has room for fewer. */
const maxPoints = 30_000;

/** Answers who used what, from the rollups and the rounds that are not yet in them. */
export class UsageReader {
  readonly #platform: Platform;
  readonly #rounds: RoundStore;
  readonly #rollups: RollupStore;
  readonly #shapes: ShapeStore;

  constructor(platform: Platform, bucket: Objects) {
    const packs = new Packs(bucket);
    this.#platform = platform;
    this.#rounds = new RoundStore(platform, packs);
    this.#rollups = new RollupStore(platform, packs);
    this.#shapes = new ShapeStore(platform);
  }

  async usage(caller: Caller, query: UsageQuery): Promise<Usage> {
    const { by, limit, briefRows, user, queue, shape } = query;
    const stepMs = query.step === undefined ? undefined : stepLength(query.step);
    const isQueueTotals = by === 'queue' && user === undefined && shape === undefined;
    const filter = isQueueTotals ? { queue } : filterFor(caller, query);
    const range = rangeOf(query, this.#platform.clock.now(), retentionMs(this.#platform.settings));
    const periods = periodsOf(range, stepMs);

    // Rounds are read first: a round that has left them by then is in every rollup.
    const { last, byPeriod: pending } = await this.#rounds.pending();
    const question = { by, filter, pending, periods, stepMs };
    const brief = stepMs && briefRows !== undefined ? new BriefSums() : undefined;
    const { rows, total, dropped } = await this.#totals(question, brief);
    const amountOf = usageOrders[query.sort];
    rows.sort(
      (a, b) =>
        amountOf(b) - amountOf(a) || b.slotSeconds - a.slotSeconds || (a.key < b.key ? -1 : 1),
    );
    let top = rows.slice(0, limit);
    if (brief) {
      for (const row of top.slice(0, briefRows)) row.briefSeries = brief.seriesOf(row.key);
    } else if (stepMs) {
      const steps = Math.ceil((range.to - range.from) / stepMs) + 1;
      top = top.slice(0, Math.floor(maxPoints / steps));
      await this.#addSeries(question, stepMs, top);
    }
    const shown = await this.#fitted(top, by);
    // Only a caller that may see a query of a shape learns its text.
    const texts = await this.#shapes.texts(shape && rows.length > 0 ? [shape] : []);
    return {
      from: iso(range.from),
      to: iso(range.to),
      rows: shown,
      omittedRows: rows.length - shown.length,
      total,
      shapeText: shape && texts.get(shape),
      dropped,
      countedUntil: last?.isBehind ? iso(Number.parseInt(last.cursor, 10)) : undefined,
    };
  }

  async #totals(question: Question, brief: BriefSums | undefined) {
    const { by, stepMs } = question;
    const byKey = new Map<string, Tally>();
    const byStep = new Map<number, Tally>();
    let dropped = 0;
    await this.#forEachCell(question, (cell, { startsAt }) => {
      dropped += cell.tally.dropped;
      if (!counts(cell, question)) return;
      addTally(tallyOf(byKey, cell[by]), cell.tally);
      if (!stepMs) return;
      const at = roundDown(startsAt, stepMs);
      addTally(tallyOf(byStep, at), cell.tally);
      brief?.add(cell[by], at, cell.tally);
    });
    const sum = emptyTally();
    for (const tally of (stepMs ? byStep : byKey).values()) addTally(sum, tally);
    const rows = [...byKey].map(([key, tally]): UsageRow => ({ key, ...figuresOf(tally) }));
    const total = { ...figuresOf(sum), series: stepMs ? seriesOf(byStep) : undefined };
    return { rows, total, dropped };
  }

  /** It reads the periods again, since the series of every row would not fit in memory. */
  async #addSeries(question: Question, stepMs: number, rows: UsageRow[]): Promise<void> {
    const byKey = new Map(rows.map(({ key }) => [key, new Map<number, Tally>()]));
    await this.#forEachCell(question, (cell, { startsAt }) => {
      const byStep = byKey.get(cell[question.by]);
      if (!byStep || !counts(cell, question)) return;
      addTally(tallyOf(byStep, roundDown(startsAt, stepMs)), cell.tally);
    });
    for (const row of rows) row.series = seriesOf(byKey.get(row.key) ?? []);
  }

  async #forEachCell(
    { by, filter, pending, periods }: Question,
    visit: (cell: Cell, period: Period) => void,
  ): Promise<void> {
    const filtered = Object.entries(filter).flatMap(([name, value]) => (value ? name : []));
    const view = coarsestView([by, ...(filtered as Dimension[])]);
    const rollups = await this.#rollups.getMany(periods);
    await mapLimited(periods, 16, async (period) => {
      const name = periodName(period);
      const rounds = pending.get(name)?.pending ?? [];
      for (const cell of await this.#rollups.cells(rollups.get(name), view, rounds)) {
        visit(cell, period);
      }
    });
  }

  /** The first rows that fit in a reply, with their shapes' texts. */
  async #fitted(rows: UsageRow[], by: Dimension): Promise<UsageRow[]> {
    const page = new ReplyPage<UsageRow>(rows.length);
    for (const some of chunks(rows, 1000)) {
      if (page.isFull) break;
      const texts = await this.#shapes.texts(by === 'shape' ? some.map(({ key }) => key) : []);
      for (const row of some) if (!page.isFull) page.add({ ...row, text: texts.get(row.key) });
    }
    return page.items;
  }
}

function counts(cell: Cell, { filter }: Question): boolean {
  return cell.tally.queries + cell.tally.unserved > 0 && passes(cell, filter);
}

function seriesOf(byStep: Iterable<[number, Tally]>): UsageSeries {
  return [...byStep]
    .sort(([a], [b]) => a - b)
    .map(([at, tally]) => ({ at: iso(at), ...figuresOf(tally) }));
}

const iso = (time: number) => new Date(time).toISOString();
