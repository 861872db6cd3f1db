import { capacitiesOver } from '../../../shared/config/capacities.ts';
import type { Config } from '../../../shared/config/config.ts';
import { percentile } from '../column.ts';
import type { QueryLog } from '../log/query-log.ts';
import type { Replay } from '../replay/replay.ts';
import type { Peaks } from '../replay/virtual-gate.ts';
import { type Figures, figuresOf, rounded, sortedWaits } from './figures.ts';
import { type Timeline, timelineOf } from './timeline.ts';

/** What one configuration made of a log. Queues that had no query are left out. */
export interface Outcome {
  /** From the first arrival until the last query ended. */
  spanMs: number;
  total: Figures;
  /** The wait at each of `curvePercents`. */
  waitCurveMs: number[];
  queues: SlotFigures[];
  capacities: SlotFigures[];
  users: UserFigures[];
}

export interface SlotFigures extends Figures, Peaks {
  name: string;
  /** For a queue in a capacity, the least of the limits. */
  limit: number;
  /** The part of its slots' time that was used: above 1 only where nothing is enforced. */
  slotUse: number | null;
  timeline: Timeline;
}

export interface UserFigures extends Figures {
  name: string;
  /** Its part of all the time for which slots were held. */
  slotShare: number;
}

/** Percentiles from 0 to 99.9, spaced so that 0, 90, 99 and 99.9 are equally far apart. */
export const curvePercents = Array.from({ length: 91 }, (_, step) => 100 - 10 ** (2 - step / 30));

export function outcomeOf(log: QueryLog, config: Config, replay: Replay): Outcome {
  const spanMs = replay.endedAt - log.arrivedAt.at(0);
  const all = new Uint32Array(log.size).map((_, index) => index);
  const waits = sortedWaits(replay, all);
  const total = figuresOf(replay, all, waits);

  function slotFigures(name: string, limit: number, indexes: Uint32Array, peaks?: Peaks) {
    if (indexes.length === 0 || !peaks) return [];
    const figures = figuresOf(replay, indexes);
    const slotUse = limit * spanMs > 0 ? rounded(figures.slotMs / (limit * spanMs)) : null;
    const timeline = timelineOf(log, replay, indexes);
    return [{ name, limit, ...figures, slotUse, ...peaks, timeline }];
  }

  const inQueue = grouped(all, replay.queues.length, (index) => replay.queue.at(index));
  const queues = Object.entries(config.queues).flatMap(([name, { limit }], number) => {
    const shared = capacitiesOver(config, name).map((each) => config.capacities[each]?.limit ?? 0);
    const peaks = replay.gates.get(name)?.peaksOf(name);
    return slotFigures(name, Math.min(limit, ...shared), inQueue(number), peaks);
  });

  const capacities = Object.entries(config.capacities).flatMap(([name, { limit }]) => {
    const isMember = replay.queues.map((queue) => capacitiesOver(config, queue).includes(name));
    const indexes = all.filter((index) => isMember[replay.queue.at(index)]);
    const gate = replay.gates.get(replay.queues[isMember.indexOf(true)] ?? '');
    return slotFigures(name, limit, indexes, gate?.peaksOfCapacity(name));
  });

  const ofUser = grouped(all, log.users.length, (index) => log.user.at(index));
  const users = log.users.map((name, number) => {
    const figures = figuresOf(replay, ofUser(number));
    return { name, ...figures, slotShare: rounded(figures.slotMs / (total.slotMs || 1)) };
  });
  users.sort((a, b) => (a.name < b.name ? -1 : 1));

  const waitCurveMs = curvePercents.map((percent) => rounded(percentile(waits, percent) ?? 0));
  return { spanMs: rounded(spanMs), total, waitCurveMs, queues, capacities, users };
}

/** Splits indexes into numbered groups, with a counting sort. Those of group -1 are left out. */
function grouped(indexes: Uint32Array, groups: number, groupOf: (index: number) => number) {
  const ends = new Uint32Array(groups + 1);
  const raise = (at: number, by: number) => {
    ends[at] = (ends[at] ?? 0) + by;
    return ends[at];
  };
  for (const index of indexes) raise(groupOf(index) + 1, 1);
  for (let at = 1; at <= groups; at++) raise(at, ends[at - 1] ?? 0);
  const bounds = ends.slice();
  const sorted = new Uint32Array(indexes.length);
  for (const index of indexes) sorted[raise(groupOf(index) + 1, -1)] = index;
  return (group: number) => sorted.subarray(bounds[group], bounds[group + 1]);
}
