import { duration } from '../../core/quantities.ts';
import { worst } from '../json/fields.ts';
import { type Found, type Rule, rounded } from './rule.ts';

/** Time that threads spent unable to run. Threads wait side by side, so the worst one counts. */
export const threadRules = [
  worstWait(
    'client-wait',
    'clientWaitMs',
    (time) => `The query waited ${time} for the client to take its results.`,
  ),
  worstWait(
    'cpu-starvation',
    'starvedMs',
    (time) => `The processor was busy: work was ready to run for ${time}, but had no core.`,
  ),
  worstWait('memory-wait', 'memoryWaitMs', (time) => `A thread waited ${time} for memory.`),
];

function worstWait(
  kind: Found['kind'],
  wait: 'clientWaitMs' | 'starvedMs' | 'memoryWaitMs',
  describe: (time: string) => string,
): Rule {
  return ({ query: { threads }, matters }) => {
    const affected = threads.filter((thread) => matters(thread[wait] ?? 0));
    const thread = worst(affected, (each) => each[wait] ?? 0);
    if (!thread) return [];
    const waitMs = thread[wait] ?? 0;
    return [
      {
        kind,
        timeLostMs: waitMs,
        summary: describe(duration(waitMs)),
        thread: thread.id,
        node: thread.node,
        evidence: rounded({ waitMs, threadsAffected: affected.length }),
      },
    ];
  };
}
