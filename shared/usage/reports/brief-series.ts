import type { BriefSeries } from '../../api/usage-routes.ts';
import type { Tally } from '../tallies/tally.ts';
import { secondsOf } from './figures.ts';

interface Sums {
  slotMs: number;
  waitMs: number;
}

/**
 * Each row's slot time and wait time, by step. Which rows come first is known only once all is
 * read, and these sums, unlike whole tallies, are small enough to keep for every row until then.
 */
export class BriefSums {
  readonly #byKey = new Map<string, Map<number, Sums>>();

  add(key: string, at: number, { slotMs, waits }: Tally): void {
    const byStep = this.#byKey.get(key) ?? new Map<number, Sums>();
    const sums = byStep.get(at) ?? { slotMs: 0, waitMs: 0 };
    sums.slotMs += slotMs;
    sums.waitMs += waits.sumMs;
    this.#byKey.set(key, byStep.set(at, sums));
  }

  seriesOf(key: string): BriefSeries {
    return [...(this.#byKey.get(key) ?? [])]
      .sort(([a], [b]) => a - b)
      .map(([at, { slotMs, waitMs }]) => ({
        at: new Date(at).toISOString(),
        slotSeconds: secondsOf(slotMs),
        waitSeconds: secondsOf(waitMs),
      }));
  }
}
