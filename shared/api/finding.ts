import * as z from 'zod';

const findingKinds = [
  'skew',
  'spill',
  'queue-wait',
  'source-wait',
  'client-wait',
  'memory-wait',
  'engine-start',
  'slow-planning',
  'row-estimate',
  'nested-loop-join',
  'exploding-join',
  'cpu-starvation',
  'retries',
] as const;

export const findingSchema = z.object({
  kind: z.enum(findingKinds),
  timeLostMs: z.number().describe('An estimate of the elapsed time. Findings may overlap.'),
  summary: z.string(),
  advice: z.string().describe('What to try.'),
  operator: z.string().optional().describe("Its phase and id as in Dremio's plans: `01-03`."),
  operatorType: z.string().optional(),
  thread: z.string().optional().describe('The worst thread, by phase and id: `01-07`.'),
  node: z.string().optional().describe('The host that ran that thread.'),
  queue: z.string().optional(),
  evidence: z.record(z.string(), z.number()).describe('The figures that it rests on.'),
});

/** One cause of lost time. Only `node` and `queue` hold text that came from outside. */
export type Finding = z.output<typeof findingSchema>;
