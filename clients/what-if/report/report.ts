import type { Change } from '../../../shared/config/config-changes.ts';
import { duration, plural } from '../../../shared/core/quantities.ts';
import { shortName } from '../../../shared/core/short-name.ts';
import type { Outcome } from './outcome.ts';
import { queries } from './wording.ts';

/** What `--json` prints. */
export interface Report {
  format: 1;
  log: { queries: number; users: number; from: string; to: string; notes: string[] };
  assumptions: string[];
  /** `changes` says how each differs from the first. */
  configs: (Outcome & { name: string; changes: Change[]; notes: string[] })[];
}

export function headline({ log }: Report): string {
  const users = plural(log.users, 'user');
  const span = duration(Date.parse(log.to) - Date.parse(log.from));
  const from = `${log.from.slice(0, 19).replace('T', ' ')} UTC`;
  return `${queries(log.queries)} of ${users}, arriving over ${span} from ${from}`;
}

/** Gives the telling part of a user's name, or all of it where two users have that part in common. */
export function userNamer({ configs }: Report): (user: string) => string {
  const bearers = new Map<string, number>();
  for (const { name } of configs[0]?.users ?? []) {
    bearers.set(shortName(name), (bearers.get(shortName(name)) ?? 0) + 1);
  }
  return (user) => (bearers.get(shortName(user)) === 1 ? shortName(user) : user);
}

/** All that a report says in words, beside its figures. */
export function remarksOf({ assumptions, log, configs }: Report): string[] {
  const ofConfigs = configs.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}`));
  return [...assumptions, ...log.notes, ...ofConfigs];
}
