import type { Config } from '../../shared/config/config.ts';
import { messageOf } from '../sdk/errors.ts';
import type { QueryLog } from './log/query-log.ts';
import type { GroupsByUser } from './replay/lease-drafter.ts';
import { Replay } from './replay/replay.ts';
import { changesBetween } from './report/changes.ts';
import { assumptions, configNotes, logNotes } from './report/notes.ts';
import { outcomeOf } from './report/outcome.ts';
import type { Report } from './report/report.ts';

export interface Candidate {
  name: string;
  config: Config;
}

interface SimulateOptions {
  groups?: GroupsByUser;
  onProgress?: (candidate: string, queriesDone: number) => void;
}

/** Replays a log under each configuration. */
export function simulate(
  log: QueryLog,
  candidates: Candidate[],
  { groups, onProgress }: SimulateOptions = {},
): Report {
  const configs = candidates.map(({ name, config }) => {
    try {
      const options = { groups, onProgress: (done: number) => onProgress?.(name, done) };
      const outcome = outcomeOf(log, config, new Replay(log, config, options));
      const changes = changesBetween(candidates[0]?.config ?? config, config);
      return { name, changes, notes: configNotes(log, config, outcome.total, groups), ...outcome };
    } catch (error) {
      throw new Error(`${name}: ${messageOf(error)}`, { cause: error });
    }
  });
  const arrival = (index: number) => new Date(log.arrivedAt.at(index)).toISOString();
  const span = { from: arrival(0), to: arrival(log.size - 1) };
  return {
    format: 1,
    log: { queries: log.size, users: log.users.length, ...span, notes: logNotes(log) },
    assumptions,
    configs,
  };
}
