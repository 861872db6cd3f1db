import type { Config } from '../../../shared/config/config.ts';
import { count, duration } from '../../../shared/core/quantities.ts';
import { configWarnings } from '../../../shared/routing/config-warnings.ts';
import { listKeys } from '../../../shared/routing/match-rule.ts';
import type { QueryLog } from '../log/query-log.ts';
import type { GroupsByUser } from '../replay/lease-drafter.ts';
import type { Figures } from './figures.ts';
import { queries } from './wording.ts';

export const assumptions = [
  'Run times do not change with load: each query holds its slot for as long as it did in the log.',
  'Arrivals do not change either: nobody retries, cancels, or waits for one query to send the next.',
];

/** Notes on how a log was read, and on what it lacks. */
export function logNotes(log: QueryLog): string[] {
  const hasQueue = (index: number) => log.traitsOf(index).queue !== undefined;
  const pinned = log.count(hasQueue);
  const costless = log.count((index) => Number.isNaN(log.cost.at(index)) && !hasQueue(index));
  const onTheMinute = log.count((index) => log.arrivedAt.at(index) % 60_000 === 0);
  const { count: guessed, runMs } = log.guessed;
  return [
    ...log.remarks,
    ...[...log.leftOut].map(([why, records]) => `Left out: ${count(records)} ${why}.`),
    guessed > 0 &&
      `No run time, as for one that never got a slot: ${queries(guessed)}, ` +
        `given the log's median of ${duration(runMs)}.`,
    pinned > 0 &&
      `No cost to route by, or sent to a queue by name: ${queries(pinned)}, kept in the logged ` +
        'queue. Rules can reject or prioritize those, but not move them.',
    costless > 0 && `No cost: ${queries(costless)}, routed at a cost of 0.`,
    onTheMinute === log.size &&
      log.size > 1 &&
      'Every query arrives on a whole minute. If a spreadsheet dropped the seconds, ' +
        'the waits here are too long: export the times with seconds.',
  ].filter((note) => note !== false);
}

/** A configuration's warnings, and its rules that this log cannot test. */
export function configNotes(log: QueryLog, config: Config, total: Figures, groups?: GroupsByUser) {
  const absent = listKeys.filter(
    (key) => key !== 'user' && log.traits.every((traits) => !traits[key]),
  );
  const hasGroups = Boolean(groups?.size) || log.traits.some((traits) => traits.groups);
  const blind = config.rules.flatMap(({ name, when }) => {
    const key = absent.find((other) => when[other]);
    const rule = `The rule "${name}" matches on`;
    if (when.group && !hasGroups) return `${rule} group, which the log lacks: see --group.`;
    return key ? `${rule} ${key}, which the log lacks.` : [];
  });
  const { stranded } = total;
  const forEver = `With no slot and no timeout, ${queries(stranded)} would wait for ever.`;
  return [...configWarnings(config), ...blind, ...(stranded > 0 ? [forEver] : [])];
}
