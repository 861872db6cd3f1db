import type { Finding } from '../../api/finding.ts';
import { duration } from '../../core/quantities.ts';
import { amountOf } from '../json/fields.ts';
import type { Thread } from './execution.ts';
import { type Rule, rounded, type Subject, worst } from './rule.ts';

/** Time that threads spent unable to run. Threads wait side by side, so the worst one counts. */

const clientWait: Rule = (subject) => {
  const screen = subject.operators.find(({ typeName }) => typeName === 'SCREEN');
  const screenWaits = new Map(screen?.runs.map((run) => [run.thread, run.waitMs]));
  // Downstream of phase 0 there is only the client.
  const waitOf = (thread: Thread) =>
    Math.max(
      thread.phase === 0 ? amountOf(thread.fields.blockedOnDownstreamDuration) : 0,
      screenWaits.get(thread) ?? 0,
    );
  return worstWait(subject, waitOf, (waited) => ({
    kind: 'client-wait',
    summary: `The query waited ${waited} for the client to take its results.`,
    advice: 'Return fewer rows, fetch in larger batches, or move the client nearer to the engine.',
  }));
};

const cpuStarvation: Rule = (subject) =>
  worstWait(
    subject,
    ({ fields }) => amountOf(fields.sleepingDuration),
    (waited) => ({
      kind: 'cpu-starvation',
      summary: `A thread was ready to run for ${waited}, but had no core.`,
      advice: "Lower the queues' limits so that fewer queries share the cores, or add executors.",
    }),
  );

const memoryWait: Rule = (subject) =>
  worstWait(
    subject,
    ({ fields }) => amountOf(fields.blockedOnMemoryDuration),
    (waited) => ({
      kind: 'memory-wait',
      summary: `A thread waited ${waited} for memory.`,
      advice: 'Run fewer large queries at once, or give the executors more memory.',
    }),
  );

export const threadRules = [clientWait, cpuStarvation, memoryWait];

function worstWait(
  { threads, matters }: Subject,
  waitOf: (thread: Thread) => number,
  describe: (waited: string) => Pick<Finding, 'kind' | 'summary' | 'advice'>,
): Finding[] {
  const thread = worst(threads, waitOf);
  if (!thread || !matters(waitOf(thread))) return [];
  const waitMs = waitOf(thread);
  return [
    {
      ...describe(duration(waitMs)),
      timeLostMs: waitMs,
      thread: thread.id,
      node: thread.node,
      evidence: rounded({
        waitMs,
        runMs: amountOf(thread.fields.runDuration),
        threadsAffected: threads.filter((each) => matters(waitOf(each))).length,
      }),
    },
  ];
}
