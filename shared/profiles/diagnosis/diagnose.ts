import type { Diagnosis, Finding } from '../../api/finding.ts';
import type { Query } from '../model/query.ts';
import type { AdmissionFacts } from './admission-facts.ts';
import { adviceOn, howToGetTimes } from './advice.ts';
import { attemptRules } from './attempt-rules.ts';
import { failure } from './failure-rule.ts';
import { joinRules } from './join-rules.ts';
import { operatorRules } from './operator-rules.ts';
import type { Found, Subject } from './rule.ts';
import { skew } from './skew-rule.ts';
import { threadRules } from './thread-rules.ts';
import { Titles } from './titles.ts';

/** A delay is reported when it is this long, and this share of the attempt's time. */
const minLostMs = 500;
const minShare = 0.1;
const maxOfOneKind = 3;

const noProfile: Query = { engine: 'dremio', elapsedMs: 0, threads: [], operators: [] };

/** Why an attempt failed, and then where it lost time, worst first. It does no I/O. */
export function diagnose(profiled: Query | undefined, facts: AdmissionFacts = {}): Diagnosis {
  const query = profiled ?? noProfile;
  const titles = new Titles(query);
  const subject: Subject = {
    query,
    facts,
    matters: whatMatters(query, facts),
    title: (operator) => titles.of(operator),
  };
  const delays = [...attemptRules, ...threadRules, skew, ...operatorRules, ...joinRules].flatMap(
    (rule) => rule(subject).sort(byTimeLost).slice(0, maxOfOneKind),
  );
  /** A wait for a lease and earlier attempts come before the time that the engine counts. */
  const capped = (found: Found) => {
    const beforeMs = { 'queue-wait': facts.waitMs, retries: facts.earlierMs }[found.kind as string];
    const mostMs = query.elapsedMs > 0 ? query.elapsedMs + (beforeMs ?? 0) : Infinity;
    return { ...found, timeLostMs: Math.round(Math.min(found.timeLostMs, mostMs)) };
  };
  const ranked = [...failure(subject).map(capped), ...delays.map(capped).sort(byTimeLost)];
  const findings = ranked.map(({ topic, operator, ...found }): Finding => {
    const advice = adviceOn(topic ?? found.kind, query.engine);
    if (!operator) return { ...found, advice };
    return {
      ...found,
      advice,
      operator: operator.id,
      operatorType: operator.name,
      tables: titles.tablesOf(operator),
    };
  });
  return { findings, cannotJudge: whyUnjudged(profiled) };
}

export function whatMatters(query: Query, facts: AdmissionFacts): Subject['matters'] {
  const elapsedMs = query.elapsedMs || (facts.runMs ?? 0);
  return (lostMs) => lostMs >= minLostMs && lostMs >= minShare * elapsedMs;
}

const byTimeLost = (a: Found, b: Found) => b.timeLostMs - a.timeLostMs;

function whyUnjudged(query: Query | undefined): string | undefined {
  if (!query) return 'Its engine has sent no profile, so Sluice cannot judge how it ran.';
  return query.outcome === 'failed' ? undefined : whyUntimed(query);
}

export function whyUntimed(query: Query): string | undefined {
  const isTimed = query.operators.some(({ runs }) =>
    runs.some(({ busyMs, waitMs }) => busyMs + waitMs > 0),
  );
  if (isTimed) return undefined;
  return `The profile has no operator times, so Sluice cannot judge how the query ran. ${howToGetTimes[query.engine]}`;
}
