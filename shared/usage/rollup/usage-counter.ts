import type { ExportedQuery } from '../../api/usage-routes.ts';
import { mapLimited } from '../../core/map-limited.ts';
import type { Shape } from '../../masking/shape.ts';
import type { Platform } from '../../platform/platform.ts';
import { lineOf } from '../log/attempt-lines.ts';
import { BatchRecords } from '../log/batch-records.ts';
import { type Objects, QueryLog } from '../log/query-log.ts';
import { ShapeStore } from '../log/shape-store.ts';
import { CellSums, none } from '../tallies/cells.ts';
import { roundDown, spanMs } from '../tallies/periods.ts';
import { addQuery } from '../tallies/tally.ts';
import { type LeasePlace, LeaseScan } from './lease-scan.ts';
import { Packs } from './packs.ts';
import { RollupStore } from './rollup-store.ts';
import { type Findings, isMergeDue, type Round, RoundStore } from './round-store.ts';

/** No new round begins after this, so that a backlog does not keep the cleanup past its next run. */
const workForMs = 20_000;

/**
 * Counts the queries that have ended, in rounds, and merges the rounds into rollups.
 *
 * A round's one conditional write both holds its tallies and marks their queries as counted. So a
 * cleanup may die at any step, or run beside another, and each query is still counted once.
 */
export class UsageCounter {
  readonly #platform: Platform;
  readonly #log: QueryLog;
  readonly #batches: BatchRecords;
  readonly #shapes: ShapeStore;
  readonly #scan: LeaseScan;
  readonly #rounds: RoundStore;
  readonly #rollups: RollupStore;

  constructor(platform: Platform, bucket: Objects) {
    const packs = new Packs(bucket);
    this.#platform = platform;
    this.#log = new QueryLog(platform, bucket);
    this.#batches = new BatchRecords(platform);
    this.#shapes = new ShapeStore(platform);
    this.#scan = new LeaseScan(platform);
    this.#rounds = new RoundStore(platform, packs);
    this.#rollups = new RollupStore(platform, packs);
  }

  async sweep(): Promise<{ usageRounds: number }> {
    const { clock } = this.#platform;
    const stopAt = clock.now() + workForMs;
    let usageRounds = 0;
    let last = await this.#rounds.last();
    for (let hasMore = true; hasMore && clock.now() < stopAt; usageRounds++) {
      const mustMerge = last !== undefined && isMergeDue(last);
      if (mustMerge) await this.#merge();
      const step = await this.#gather(last);
      if (!step.hasNews && !mustMerge) break;
      last = await this.#rounds.append(last, step.found);
      if (!last) break;
      await this.#batches.retire(last.batches);
      hasMore = step.hasMore || isMergeDue(last);
    }
    return { usageRounds };
  }

  async #merge(): Promise<void> {
    const { last, byPeriod } = await this.#rounds.pending();
    // Otherwise another cleanup has made this merge, and gone on.
    if (!last || !isMergeDue(last)) return;
    await mapLimited(byPeriod.values(), 8, ({ period, pending }) =>
      this.#rollups.merge(period, pending, last.number),
    );
  }

  async #gather(last: Round | undefined) {
    const minutes = new Minutes(this.#platform.clock.now());
    const wereOpen = await this.#rounds.openLeases(last);
    const { jobIds, late, cursor, hasMore } = await this.#scan.after(last?.cursor);
    const open = await this.#countLeases(jobIds, [...wereOpen, ...late], minutes);

    const inbox = await this.#batches.uncounted(last?.batches ?? []);
    await mapLimited(inbox.records, 4, async ({ sk, firstCreatedAt, dropped }) => {
      for (const line of await this.#log.read(sk)) minutes.add(line);
      if (dropped > 0) minutes.addDropped(firstCreatedAt, dropped);
    });

    const batches = inbox.records.map(({ sk }) => sk);
    const found: Findings = { cursor, isBehind: hasMore, open, batches, minutes: minutes.cells() };
    const hasNews =
      jobIds.length + late.length + batches.length > 0 ||
      open.length < wereOpen.length ||
      hasMore !== (last?.isBehind ?? false);
    return { found, hasNews, hasMore: hasMore || inbox.hasMore };
  }

  /** Counts the leases that have ended, and returns the others. */
  async #countLeases(jobIds: string[], places: LeasePlace[], minutes: Minutes) {
    const open: LeasePlace[] = [];
    const shapes = new Map<string, Shape>();
    for await (const [job, attempt] of this.#scan.leases(jobIds, places)) {
      if (attempt.lease.ending) {
        const { line, shape } = lineOf(job, attempt, this.#platform.clock.now());
        minutes.add(line);
        if (shape) shapes.set(shape.id, shape);
      } else open.push([job.jobId, attempt.attempt, attempt.lease.createdAt]);
    }
    await this.#shapes.keep([...shapes.values()]);
    return open;
  }
}

/** Cells by the minute in which their queries ended. */
class Minutes {
  readonly #sums = new Map<number, CellSums>();
  readonly #now: number;

  constructor(now: number) {
    this.#now = now;
  }

  add(line: ExportedQuery): void {
    const { user, queue = none, shape = none, endedAt = '' } = line;
    addQuery(this.#at(Date.parse(endedAt)).tallyOf({ user, queue, shape }), line);
  }

  addDropped(time: number, count: number): void {
    this.#at(time).tallyOf({ user: '', queue: none, shape: none }).dropped += count;
  }

  cells(): Findings['minutes'] {
    return [...this.#sums].map(([startsAt, sums]) => [startsAt, sums.cells()]);
  }

  /** A gateway's clock may be ahead, and what lay in the future would not be shown. */
  #at(time: number): CellSums {
    const startsAt = roundDown(Math.min(time, this.#now), spanMs.minute);
    const sums = this.#sums.get(startsAt) ?? new CellSums();
    this.#sums.set(startsAt, sums);
    return sums;
  }
}
