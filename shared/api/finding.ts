import * as z from 'zod';
import { heldBySchema } from './fields.ts';

const findingKinds = [
  'failure',
  'out-of-memory',
  'skew',
  'spill',
  'queue-wait',
  'source-wait',
  'client-wait',
  'memory-wait',
  'lock-wait',
  'engine-start',
  'slow-planning',
  'row-estimate',
  'nested-loop-join',
  'exploding-join',
  'wasteful-scan',
  'cpu-starvation',
  'retries',
] as const;

export const findingSchema = z.object({
  kind: z.enum(findingKinds),
  timeLostMs: z.number().describe('An estimate of the elapsed time. Findings may overlap.'),
  summary: z.string(),
  advice: z.string().describe('What to try.'),
  operator: z.string().optional().describe("Its phase and id as in Dremio's plans: `01-03`."),
  operatorType: z.string().optional().describe("The engine's own name for it."),
  tables: z.array(z.string()).optional().describe('The first three that it works on.'),
  thread: z.string().optional().describe('The worst thread, by phase and id: `01-07`.'),
  node: z.string().optional().describe('The node that ran that thread.'),
  queue: z.string().optional(),
  heldBy: heldBySchema.optional().describe('For a wait for a lease, the limit that held it.'),
  evidence: z.record(z.string(), z.number()).describe('The figures that it rests on.'),
});

export const diagnosisSchema = z.object({
  findings: z.array(findingSchema).describe('A failure first, then by the time lost.'),
  cannotJudge: z
    .string()
    .optional()
    .describe(
      'Why nothing is known of how it ran. If this is set, no findings is no sign of health.',
    ),
});

/** One cause of lost time. Its summary may name tables, and quote an error. */
export type Finding = z.output<typeof findingSchema>;
export type Diagnosis = z.output<typeof diagnosisSchema>;
