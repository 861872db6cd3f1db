import type { Finding } from '../../api/finding.ts';
import type { Profile } from '../dremio/profile.ts';
import type { AdmissionFacts } from './admission-facts.ts';
import type { Execution } from './execution.ts';

/** Looks for one kind of finding. Its texts hold figures and fixed words only, never a user's. */
export type Rule = (subject: Subject) => Finding[];

export interface Subject extends Execution {
  profile: Profile;
  facts: AdmissionFacts;
  /** Whether a delay is long enough to be worth a finding. */
  matters(lostMs: number): boolean;
}

/** Figures as evidence, which has no use for fractions. */
export function rounded(figures: Record<string, number>): Record<string, number> {
  return Object.fromEntries(Object.entries(figures).map(([name, n]) => [name, Math.round(n)]));
}

export function worst<Item>(items: Item[], amount: (item: Item) => number): Item | undefined {
  return items.reduce<Item | undefined>(
    (found, item) => (found === undefined || amount(item) > amount(found) ? item : found),
    undefined,
  );
}
