import type { Finding } from '../../api/finding.ts';
import type { Profile } from '../dremio/profile.ts';
import { amountOf, maxOf } from '../json/fields.ts';
import type { AdmissionFacts } from './admission-facts.ts';
import { attemptRules } from './attempt-rules.ts';
import { executionOf } from './execution.ts';
import { operatorRules } from './operator-rules.ts';
import type { Subject } from './rule.ts';
import { threadRules } from './thread-rules.ts';

/** A delay is reported when it is this long, and this share of the attempt's time. */
const minLostMs = 500;
const minShare = 0.1;
const maxOfOneKind = 3;

/** Where an attempt lost time, worst first. It does no I/O, and any field may be absent. */
export function diagnose(
  profile: Profile,
  facts: AdmissionFacts = {},
  { threads, operators } = executionOf(profile),
): Finding[] {
  // A profile that is still running has no end, but its threads say when they last reported.
  const end = amountOf(profile.end) || maxOf(threads, ({ fields }) => amountOf(fields.lastUpdate));
  const profiledMs = profile.start === undefined ? 0 : Math.max(0, end - amountOf(profile.start));
  const elapsedMs = profiledMs || (facts.runMs ?? 0);
  const subject: Subject = {
    profile,
    facts,
    threads,
    operators,
    matters: (lostMs) => lostMs >= minLostMs && lostMs >= minShare * elapsedMs,
  };
  return [...attemptRules, ...threadRules, ...operatorRules]
    .flatMap((rule) => rule(subject).sort(byTimeLost).slice(0, maxOfOneKind))
    .map((finding) => ({ ...finding, timeLostMs: Math.round(finding.timeLostMs) }))
    .sort(byTimeLost);
}

const byTimeLost = (a: Finding, b: Finding) => b.timeLostMs - a.timeLostMs;
