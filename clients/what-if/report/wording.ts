import { duration, plural } from '../../../shared/core/quantities.ts';
import type { Report } from '../simulate.ts';

export const queries = (count: number): string => plural(count, 'query', 'queries');

export const waitText = (ms: number): string => (ms === 0 ? '0' : duration(ms));

export function percent(part: number): string {
  return part > 0 && part < 0.005 ? '<1%' : `${Math.round(100 * part)}%`;
}

export function headline({ log }: Report): string {
  const users = plural(log.users, 'user');
  const span = duration(Date.parse(log.to) - Date.parse(log.from));
  const from = `${log.from.slice(0, 19).replace('T', ' ')} UTC`;
  return `${queries(log.queries)} of ${users}, arriving over ${span} from ${from}`;
}

/** All that a report says in words, beside its figures. */
export function remarksOf({ assumptions, log, configs }: Report): string[] {
  const ofConfigs = configs.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}`));
  return [...assumptions, ...log.notes, ...ofConfigs];
}
