import { duration, size } from '../../core/quantities.ts';
import { type Rule, rounded } from './rule.ts';

const maxCauseLength = 300;

/** All the time of a query that failed is lost. */
export const failure: Rule = ({ query, title }) => {
  if (query.outcome !== 'failed') return [];
  const { elapsedMs, peakMemoryBytes = 0 } = query;
  const { code, message = '', isOutOfMemory, operator } = query.failure ?? {};
  const line = message.trim().split('\n', 1)[0] ?? '';
  const said =
    line.length > maxCauseLength ? `${line.slice(0, maxCauseLength).toWellFormed()}…` : line;
  const cause = [code && !said.includes(code) ? code : '', said].filter(Boolean).join(': ');
  const facts = [
    isOutOfMemory ? 'The query ran out of memory' : 'The query failed',
    elapsedMs > 0 ? ` after ${duration(elapsedMs)}` : '',
    operator ? `, in ${title(operator)}` : '',
    isOutOfMemory && peakMemoryBytes > 0 ? `, with a peak of ${size(peakMemoryBytes)}` : '',
  ];
  return [
    {
      kind: isOutOfMemory ? 'out-of-memory' : 'failure',
      timeLostMs: elapsedMs,
      summary: `${facts.join('')}. ${cause || 'The profile does not say why.'}`,
      operator,
      evidence: rounded({ elapsedMs, peakMemoryBytes }),
    },
  ];
};
