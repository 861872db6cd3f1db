import { LRUCache } from 'lru-cache';

const maxShapes = 20_000;
const runsKept = 16;
/** A busy engine makes every query look slow, so the quicker runs say more about the query. */
const quantile = 0.25;

/** Predicts how long a query will run, from the runs of its shape. Times are in milliseconds. */
export class Predictor {
  readonly #shapes = new LRUCache<string, ShapeRuns>({ max: maxShapes });

  /** `undefined` if nothing is known of the shape. */
  expectedMs(shapeId: string, now: number): number | undefined {
    return this.#shapes.get(shapeId)?.expectedMs(now);
  }

  /** Whether a run of this shape has ended, here or at another proxy. */
  knows(shapeId: string): boolean {
    return this.#shapes.peek(shapeId)?.typicalMs !== undefined;
  }

  /** Takes a time from elsewhere, for a shape of which no run has ended here. */
  learn(shapeId: string, runMs: number): void {
    if (!this.knows(shapeId)) this.#runsOf(shapeId).add(runMs);
  }

  /** Notes that a run has begun. Call the result when it ends. */
  begin(shapeId: string, startedAt: number): (endedAt: number, isComplete: boolean) => void {
    const runs = this.#runsOf(shapeId);
    const run = { startedAt };
    runs.going.add(run);
    return (endedAt, isComplete) => {
      runs.going.delete(run);
      const runMs = endedAt - startedAt;
      // A run that was cut short shows only that the query takes at least that long.
      if (isComplete || runMs > (runs.typicalMs ?? 1000)) runs.add(runMs);
    };
  }

  #runsOf(shapeId: string): ShapeRuns {
    let runs = this.#shapes.get(shapeId);
    if (!runs) {
      runs = new ShapeRuns();
      this.#shapes.set(shapeId, runs);
    }
    return runs;
  }
}

class ShapeRuns {
  /** Oldest first. */
  readonly going = new Set<{ startedAt: number }>();
  /** The low quantile of the runs that have ended. */
  typicalMs: number | undefined;
  readonly #latestMs: number[] = [];
  #count = 0;

  add(runMs: number): void {
    this.#latestMs[this.#count++ % runsKept] = runMs;
    // Sorting after every run of a busy shape would cost more than the rest of its admission.
    const isSettled = this.#count > runsKept && runMs < 10 && this.#count % 4 !== 0;
    if (!isSettled) this.typicalMs = lowQuantile(this.#latestMs);
  }

  /** Runs that are overdue count too, which catches a burst of a heavy query before one has ended. */
  expectedMs(now: number): number | undefined {
    const { typicalMs } = this;
    const overdueMs: number[] = [];
    for (const { startedAt } of this.going) {
      if (typicalMs === undefined) return now - startedAt;
      if (now - startedAt <= 2 * typicalMs + 10) break;
      overdueMs.push(now - startedAt);
    }
    return overdueMs.length === 0 ? typicalMs : lowQuantile([...this.#latestMs, ...overdueMs]);
  }
}

function lowQuantile(samples: number[]): number | undefined {
  return Float64Array.from(samples).sort()[Math.floor(samples.length * quantile)];
}
