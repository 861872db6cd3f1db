import type { Config } from '../../../shared/config/config.ts';
import type { Condition } from '../../../shared/config/rule.ts';
import { count, duration } from '../../../shared/core/quantities.ts';
import { configWarnings } from '../../../shared/routing/config-warnings.ts';
import { fieldKeys, ranges } from '../../../shared/routing/match-rule.ts';
import type { Column } from '../column.ts';
import { type QueryLog, type Traits, unknownUser } from '../log/query-log.ts';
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
  const lacks = (index: number) => ranges.every(({ field }) => Number.isNaN(log[field].at(index)));
  const unsized = log.count((index) => lacks(index) && !hasQueue(index));
  const onTheMinute = log.count((index) => log.arrivedAt.at(index) % 60_000 === 0);
  const nameless = log.count((index) => log.users[log.user.at(index)] === unknownUser);
  const repeats = log.count((index) => isRepeat(log, index));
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
    unsized > 0 &&
      `No cost or expected time: ${queries(unsized)}, which the built-in rules call small.`,
    nameless > 0 && `No user: ${queries(nameless)}, counted as those of one user, ${unknownUser}.`,
    repeats > 0 &&
      `The same arrival, user and run time as another: ${queries(repeats)}. ` +
        'If exports overlap, these are replayed twice.',
    onTheMinute === log.size &&
      log.size > 1 &&
      'Every query arrives on a whole minute. If a spreadsheet dropped the seconds, ' +
        'the waits here are too long: export the times with seconds.',
  ].filter((note) => note !== false);
}

/** Times in whole seconds often coincide by chance. */
function isRepeat({ arrivedAt, runMs, user }: QueryLog, index: number): boolean {
  const isSame = (column: Column) => column.at(index) === column.at(index - 1);
  return arrivedAt.at(index) % 1000 !== 0 && [arrivedAt, runMs, user].every(isSame);
}

/** A configuration's warnings, and its rules that this log cannot test. */
export function configNotes(log: QueryLog, config: Config, total: Figures, groups?: GroupsByUser) {
  const lacking = lackedKeys(log, groups);
  const blind = config.rules.flatMap(({ name, when }) => {
    const key = lacking.find((each) => when[each] !== undefined);
    const fix = key === 'group' ? '--group' : '--column';
    return key ? `The rule "${name}" matches on ${key}, which the log lacks: see ${fix}.` : [];
  });
  const { stranded, tooWide } = total;
  const refused = `Refused for taking more slots than the limits allow: ${queries(tooWide)}.`;
  const forEver = `With no slot and no timeout, ${queries(stranded)} would wait for ever.`;
  return [
    ...configWarnings(config),
    ...blind,
    ...blindSettings(log, config),
    ...sharedEngines(log, config),
    ...(stranded > 0 ? [forEver] : []),
    ...(tooWide > 0 ? [refused] : []),
  ];
}

const hasNoUser = ({ users }: QueryLog) => users.every((user) => user === unknownUser);

/** The settings of queues that need something that no query of the log has. */
function blindSettings(log: QueryLog, config: Config): string[] {
  const hasNoMemory = log.count((index) => log.memoryBytes.at(index) > 0) === 0;
  const needs = [
    ['perUserLimit', hasNoUser(log) && 'user'],
    ['fairShare', hasNoUser(log) && 'user'],
    ['maxQueuedPerUser', hasNoUser(log) && 'user'],
    ['memoryPerSlotBytes', hasNoMemory && 'memory'],
  ] as const;
  return Object.entries(config.queues).flatMap(([name, settings]) =>
    needs
      .filter(([key, lacked]) => lacked && settings[key])
      .map(
        ([key, lacked]) =>
          `queues.${name}.${key} needs each query's ${lacked}, which the log lacks, so its ` +
          'figures do not show what it would do: see --column.',
      ),
  );
}

/** One account's history may be that of several warehouses, which had a queue each. */
function sharedEngines(log: QueryLog, { rules }: Config): string[] {
  const engines = new Set(log.traits.flatMap(({ engine }) => engine ?? [])).size;
  if (engines < 2 || rules.some(({ when }) => when.engine)) return [];
  return [`The log's ${count(engines)} engines share these queues, as no rule matches on engine.`];
}

/** The keys of a rule that match on something that no query of the log has. */
function lackedKeys(log: QueryLog, groups?: GroupsByUser): (keyof Condition)[] {
  const has = (field: keyof Traits) => log.traits.some((traits) => traits[field]?.length);
  const hasNumber = (column: Column) => log.count((index) => column.at(index) >= 0) > 0;
  return [
    ...(groups?.size || has('groups') ? [] : (['group'] as const)),
    ...(has('tag') || has('tags') ? [] : (['tag', 'allTags'] as const)),
    ...fieldKeys.filter((key) => (key === 'user' ? hasNoUser(log) : !has(key))),
    ...ranges.flatMap(({ field, min, max }) => (hasNumber(log[field]) ? [] : [min, max])),
  ];
}
