import type { Usage, UsageQuery, UsageRow } from '../../api/usage-routes.ts';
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
import { figuresOf } from './figures.ts';
import { type Filter, filterFor, passes } from './filter.ts';
import { periodsOf, rangeOf, stepLength } from './time-range.ts';

interface Question {
  by: Dimension;
  filter: Filter;
  pending: PendingByPeriod;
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
    const { by, limit, user, queue, shape } = query;
    const step = query.step && stepLength(query.step);
    const isQueueTotals = by === 'queue' && user === undefined && shape === undefined;
    const filter = isQueueTotals ? { queue } : filterFor(caller, query);
    const range = rangeOf(query, this.#platform.clock.now(), retentionMs(this.#platform.settings));
    const stepPeriods = step ? periodsOf(range, step) : [];

    // Rounds are read first: a round that has left them by then is in every rollup.
    const { last, byPeriod: pending } = await this.#rounds.pending();
    const question = { by, filter, pending };
    const { ranked, total, dropped } = await this.#totals(question, periodsOf(range));
    const steps = step ? Math.ceil((range.to - range.from) / step) + 1 : 1;
    const top = ranked.slice(0, Math.min(limit, Math.floor(maxPoints / steps)));
    const rows = step
      ? await this.#series(question, stepPeriods, step, top)
      : top.map(([key, tally]) => ({ key, ...figuresOf(tally) }));
    const shown = await this.#fitted(rows, by);
    return {
      from: iso(range.from),
      to: iso(range.to),
      rows: shown,
      omittedRows: ranked.length - shown.length,
      total: figuresOf(total),
      dropped,
      countedUntil: last?.isBehind ? iso(Number.parseInt(last.cursor, 10)) : undefined,
    };
  }

  async #totals(question: Question, periods: Period[]) {
    const tallies = new Map<string, Tally>();
    let dropped = 0;
    await this.#forEachCell(question, periods, (cell) => {
      dropped += cell.tally.dropped;
      if (counts(cell, question)) addTally(tallyOf(tallies, cell[question.by]), cell.tally);
    });
    const total = emptyTally();
    for (const tally of tallies.values()) addTally(total, tally);
    const ranked = [...tallies].sort(
      ([keyA, a], [keyB, b]) => b.slotMs - a.slotMs || (keyA < keyB ? -1 : 1),
    );
    return { ranked, total, dropped };
  }

  async #series(question: Question, periods: Period[], stepMs: number, top: [string, Tally][]) {
    const byKey = new Map(top.map(([key]) => [key, new Map<number, Tally>()]));
    await this.#forEachCell(question, periods, (cell, { startsAt }) => {
      const points = byKey.get(cell[question.by]);
      if (!points || !counts(cell, question)) return;
      addTally(tallyOf(points, roundDown(startsAt, stepMs)), cell.tally);
    });
    return top.map(([key, tally]) => ({
      key,
      ...figuresOf(tally),
      series: [...(byKey.get(key) ?? [])]
        .sort(([a], [b]) => a - b)
        .map(([at, point]) => ({ at: iso(at), ...figuresOf(point) })),
    }));
  }

  async #forEachCell(
    { by, filter, pending }: Question,
    periods: Period[],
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

const iso = (time: number) => new Date(time).toISOString();
