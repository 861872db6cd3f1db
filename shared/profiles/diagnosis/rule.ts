import type { Finding } from '../../api/finding.ts';
import type { Operator, Query } from '../model/query.ts';
import type { AdmissionFacts } from './admission-facts.ts';
import type { Topic } from './advice.ts';

/** Looks for one kind of finding. */
export type Rule = (subject: Subject) => Found[];

/** A finding, before it is given its engine's advice. That is on its kind, unless it names a topic. */
export type Found = Omit<Finding, 'advice' | 'operator'> & { topic?: Topic; operator?: Operator };

export interface Subject {
  query: Query;
  facts: AdmissionFacts;
  /** Whether a delay is long enough to be worth a finding. */
  matters(lostMs: number): boolean;
  /** An operator as a sentence names it, with the tables that it works on. */
  title(operator: Operator): string;
}

/** Figures as evidence, which has no use for fractions. */
export function rounded(figures: Record<string, number>): Record<string, number> {
  return Object.fromEntries(Object.entries(figures).map(([name, n]) => [name, Math.round(n)]));
}
