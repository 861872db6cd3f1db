import { mapLimited } from '../../core/map-limited.ts';
import { settle } from '../../core/settle.ts';
import { retentionMs } from '../../jobs/job-item.ts';
import { condition, expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import type { StoredItem } from '../../platform/table.ts';
import { usagePartitions } from '../partitions.ts';
import type { Cell } from '../tallies/cells.ts';
import { type Period, periodName, periodsAround, spanMs } from '../tallies/periods.ts';
import { type StoredCells, storeCells } from '../tallies/stored-cells.ts';
import type { LeasePlace } from './lease-scan.ts';
import type { Pack, Packs } from './packs.ts';

/** What one step of counting found, and where the next one starts. It never changes. */
export interface Round extends StoredItem {
  number: number;
  /** The leases up to this place in the history are counted, or are in `open`. */
  cursor: string;
  /** Whether the history had more that was ready to count. */
  isBehind: boolean;
  open: Pack;
  /** The batches of the query log that it counted. */
  batches: string[];
  minutes: Pack;
  /** The rounds up to this one are in every rollup. The later ones are pending. */
  merged: number;
  pendingCells: number;
}

export interface Findings extends Pick<Round, 'cursor' | 'isBehind' | 'batches'> {
  open: LeasePlace[];
  minutes: ByMinute<Cell[]>;
}

type ByMinute<Cells> = [startsAt: number, cells: Cells][];

/** What the pending rounds have for one period. */
export type Pending = { round: number; cells: StoredCells }[];
export type PendingByPeriod = Map<string, { period: Period; pending: Pending }>;

/** Readers add the pending rounds to the rollups themselves, so there must be few. */
const maxPendingRounds = 60;
const maxPendingCells = 10_000;

export function isMergeDue({ number, merged, pendingCells }: Round): boolean {
  return number - merged >= maxPendingRounds || pendingCells >= maxPendingCells;
}

/** The chain of rounds. Each has one successor, which is why nothing is counted twice. */
export class RoundStore {
  readonly #platform: Platform;
  readonly #packs: Packs;

  constructor(platform: Platform, packs: Packs) {
    this.#platform = platform;
    this.#packs = packs;
  }

  async last(): Promise<Round | undefined> {
    return (await this.#newest(1))[0];
  }

  async openLeases(round: Round | undefined): Promise<LeasePlace[]> {
    return (round && (await this.#packs.unpack<LeasePlace[]>(round.open))) ?? [];
  }

  /** The last round, and what is pending for each period, by its name. */
  async pending() {
    const newest = await this.#newest(maxPendingRounds);
    const last = newest[0];
    const rounds = newest.filter(({ number }) => last && number > last.merged);
    const byPeriod: PendingByPeriod = new Map();
    await mapLimited(rounds, 16, async ({ number, minutes }) => {
      for (const [time, cells] of (await this.#packs.unpack<ByMinute<StoredCells>>(minutes)) ??
        []) {
        for (const period of periodsAround(time)) {
          const name = periodName(period);
          const entry = byPeriod.get(name) ?? { period, pending: [] };
          byPeriod.set(name, entry);
          entry.pending.push({ round: number, cells });
        }
      }
    });
    return { last, byPeriod };
  }

  /**
   * Adds the round after `last`, unless another cleanup has. If a merge was due at `last`, the caller
   * must have made it.
   */
  async append(last: Round | undefined, found: Findings): Promise<Round | undefined> {
    const { table, clock, random, settings } = this.#platform;
    const number = (last?.number ?? 0) + 1;
    const base = last && !isMergeDue(last) ? last : { merged: number - 1, pendingCells: 0 };
    const name = `round-${number}-${random.id()}`;
    const [open, minutes] = await settle([
      this.#packs.pack(`${name}-open`, found.open),
      this.#packs.pack(
        `${name}-minutes`,
        found.minutes.map(([time, cells]) => [time, storeCells(cells)]),
      ),
    ]);
    const round: Round = {
      pk: usagePartitions.rounds,
      sk: String(number).padStart(14, '0'),
      format: 1,
      // Every rollup that holds a round is gone before it is, so a chain that ends can start afresh.
      deleteAt: Math.ceil((clock.now() + retentionMs(settings) + spanMs.day) / 1000),
      ...found,
      number,
      open,
      minutes,
      merged: base.merged,
      pendingCells: found.minutes.reduce((sum, [, cells]) => sum + cells.length, base.pendingCells),
    };
    const isNew = expr`attribute_not_exists(#pk)`;
    return (await table.put(round, condition('usage.round', { isNew }))) ? round : undefined;
  }

  async #newest(limit: number): Promise<Round[]> {
    const query = { partition: usagePartitions.rounds, descending: true, limit };
    return (await this.#platform.table.query<Round>(query)).items;
  }
}
