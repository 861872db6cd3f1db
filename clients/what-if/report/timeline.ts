import type { QueryLog } from '../log/query-log.ts';
import type { Replay } from '../replay/replay.ts';
import { rounded } from './figures.ts';

/** Some queries over the span of a replay, in equal steps from the log's first arrival. */
export interface Timeline {
  stepMs: number;
  /** The mean over each step. */
  running: number[];
  queued: number[];
  /** Among the queries that arrived in each step. */
  longestWaitMs: number[];
}

const steps = 120;

export function timelineOf(log: QueryLog, replay: Replay, indexes: Uint32Array): Timeline {
  const from = log.arrivedAt.at(0);
  const stepMs = Math.max(replay.endedAt - from, 1) / steps;
  const [running, queued] = [new Coverage(), new Coverage()];
  const longestWaitMs = new Array<number>(steps).fill(0);
  for (const index of indexes) {
    const waitMs = replay.waitMs.at(index);
    const arrival = (log.arrivedAt.at(index) - from) / stepMs;
    const grant = replay.fateOf(index) === 'stranded' ? steps : arrival + waitMs / stepMs;
    queued.add(arrival, grant);
    running.add(grant, grant + replay.heldMs.at(index) / stepMs, replay.slots.at(index));
    const step = Math.min(Math.floor(arrival), steps - 1);
    longestWaitMs[step] = Math.max(longestWaitMs[step] ?? 0, rounded(waitMs));
  }
  return { stepMs, running: running.means(), queued: queued.means(), longestWaitMs };
}

/** How many intervals cover each step, on average. Only their ends are recorded, so length is free. */
class Coverage {
  readonly #changes = new Float64Array(steps + 2);

  add(from: number, to: number, weight = 1): void {
    this.#change(from, weight);
    this.#change(to, -weight);
  }

  means(): number[] {
    let level = 0;
    return Array.from(this.#changes.subarray(0, steps), (change) => {
      level += change;
      return Math.max(rounded(level), 0);
    });
  }

  #change(at: number, by: number): void {
    const step = Math.floor(at);
    const late = at - step;
    this.#changes[step] = (this.#changes[step] ?? 0) + by * (1 - late);
    this.#changes[step + 1] = (this.#changes[step + 1] ?? 0) + by * late;
  }
}
