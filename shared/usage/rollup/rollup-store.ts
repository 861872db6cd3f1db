import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import { retentionMs } from '../../jobs/job-item.ts';
import { condition, expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import type { StoredItem } from '../../platform/table.ts';
import { usagePartitions } from '../partitions.ts';
import { type Cell, CellSums, type View, viewNames } from '../tallies/cells.ts';
import { type Period, periodName, spanMs } from '../tallies/periods.ts';
import { loadCells, type StoredCells, storeCells } from '../tallies/stored-cells.ts';
import type { Pack, Packs } from './packs.ts';
import type { Pending } from './round-store.ts';

/** A period's cells, in each view. */
export interface Rollup extends StoredItem, Record<View, Pack> {
  /** It holds the rounds up to this one. */
  through: number;
}

const maxTries = 4;

/** The rollups of minutes, hours and days. */
export class RollupStore {
  readonly #platform: Platform;
  readonly #packs: Packs;

  constructor(platform: Platform, packs: Packs) {
    this.#platform = platform;
    this.#packs = packs;
  }

  /** Those that exist, by their period's name. */
  async getMany(periods: Period[]): Promise<Map<string, Rollup>> {
    const rollups = await this.#platform.table.getMany<Rollup>(periods.map(rollupKey));
    return new Map(rollups.map((rollup) => [rollup.sk, rollup]));
  }

  /** All of a period's cells: its rollup's, and those of the pending rounds that it lacks. */
  async cells(read: Rollup | undefined, view: View, pending: Pending): Promise<Iterable<Cell>> {
    let rollup = read;
    for (let tries = 0; tries < maxTries; tries++) {
      if (!rollup) return cellsOf(laterThan(0, pending));
      const cells = await this.#packs.unpack<StoredCells>(rollup[view]);
      if (cells) return cellsOf([cells, ...laterThan(rollup.through, pending)]);
      // A merge has replaced it since it was read.
      rollup = await this.#platform.table.get<Rollup>(rollup);
    }
    throw new Problem('unavailable', `The usage of ${read?.sk} is missing from the bucket.`);
  }

  /** Brings a rollup up to round `through`. It may be repeated, and may run twice at once. */
  async merge(period: Period, pending: Pending, through: number): Promise<void> {
    const { table, clock, settings } = this.#platform;
    const keptUntil = period.startsAt + spanMs[period.span] + retentionMs(settings);
    if (keptUntil < clock.now()) return;
    const key = rollupKey(period);
    for (;;) {
      const old = await table.get<Rollup>(key);
      if (old && old.through >= through) return;
      const packs = await this.#packViews(old, pending, `${key.sk}-${through}`);
      const rollup = {
        ...key,
        format: 1,
        deleteAt: Math.ceil(keptUntil / 1000),
        through,
        ...packs,
      };
      const isUnchanged = old ? expr`#through = ${old.through}` : expr`attribute_not_exists(#pk)`;
      if (await table.put<Rollup>(rollup, condition('usage.merge', { isUnchanged }))) {
        if (old) await settle(viewNames.map((view) => this.#packs.discard(old[view])));
        return;
      }
    }
  }

  async #packViews(old: Rollup | undefined, pending: Pending, name: string) {
    const packs = {} as Record<View, Pack>;
    for (const view of viewNames) {
      const sums = new CellSums(view).add(await this.cells(old, view, pending));
      packs[view] = await this.#packs.pack(`${name}-${view}`, storeCells(sums.cells()));
    }
    return packs;
  }
}

function* cellsOf(stored: StoredCells[]): Generator<Cell> {
  for (const cells of stored) yield* loadCells(cells);
}

function laterThan(through: number, pending: Pending): StoredCells[] {
  return pending.flatMap(({ round, cells }) => (round > through ? cells : []));
}

function rollupKey(period: Period) {
  return { pk: usagePartitions[period.span], sk: periodName(period) };
}
