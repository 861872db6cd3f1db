import { duration, plural } from '../../../shared/core/quantities.ts';
import type { Outcome } from './outcome.ts';
import { queries } from './wording.ts';

/** What `--json` prints. */
export interface Report {
  format: 1;
  log: { queries: number; users: number; from: string; to: string; notes: string[] };
  assumptions: string[];
  configs: (Outcome & { name: string; notes: string[] })[];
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
