import * as z from 'zod';

export const stageNames = [
  'pending',
  'metadata',
  'planning',
  'queued',
  'engineStart',
  'executionPlanning',
  'starting',
  'running',
] as const;

const stageSchema = z.object({ name: z.enum(stageNames), durationMs: z.number() });

const threadSchema = z.object({
  id: z.string(),
  node: z.string().optional(),
  state: z.string().optional(),
  startMs: z.number().describe('From the start of the first thread.'),
  endMs: z.number(),
  busyMs: z.number(),
  waitMs: z.number().describe('For I/O or a lock. When neither busy nor waiting, it was blocked.'),
  rows: z.number().describe('The most that any of its operators took in.'),
  memoryBytes: z.number().optional(),
  skewed: z.literal(true).optional().describe("By the rule of the diagnosis's `skew`."),
});

const phaseSchema = z.object({
  phase: z.number(),
  threadCount: z.int(),
  medianMs: z.number().describe('Of the time that its threads were busy or waiting.'),
  threads: z.array(threadSchema).describe('The skewed first, and then the slowest.'),
});

const operatorSchema = z.object({
  id: z.string().describe("As in a finding's `operator`."),
  depth: z.int().describe('It feeds the nearest operator before it whose depth is less.'),
  name: z.string().describe("The engine's own."),
  table: z.string().optional(),
  detail: z.string().optional().describe("What the plan says of it, such as a join's condition."),
  threads: z.int(),
  timeMs: z.number().optional().describe("On its slowest thread, without its inputs' time."),
  busyMs: z.number().optional().describe('Summed over its threads.'),
  waitMs: z.number().optional().describe('For I/O or a lock, summed over its threads.'),
  inputRows: z.number().optional(),
  outputRows: z.number().optional(),
  estimatedRows: z.number().optional(),
  memoryBytes: z.number().optional().describe('The most on one thread.'),
  spilledBytes: z.number().optional().describe('0 if it spilled, but the engine gave no size.'),
  costly: z
    .literal(true)
    .optional()
    .describe('It is on the path from a root to a leaf whose times add up to the most.'),
});

export const outlineSchema = z.object({
  engine: z.string().describe('Its name, such as `Trino`.'),
  cannotJudge: z.string().optional().describe('Set if the profile has no operator times.'),
  stages: z.array(stageSchema),
  spanMs: z.number().describe('From the start of the first thread to the end of the last.'),
  threadCount: z.int().describe('If `phases` has fewer, the quickest of each were left out.'),
  phases: z.array(phaseSchema),
  operatorCount: z.int().describe('If `operators` has fewer, the quickest were left out.'),
  operatorsMs: z.number().describe("The sum of all operators' `timeMs`."),
  operators: z.array(operatorSchema).describe('The plan as a tree: each before its inputs.'),
  planText: z.string().optional().describe("Dremio's own. It ends with `…` if it was cut."),
});

/** A profile's plan and threads, in one shape for every engine, and small enough to draw. */
export type Outline = z.output<typeof outlineSchema>;
export type Stage = z.output<typeof stageSchema>;
export type PhaseOutline = z.output<typeof phaseSchema>;
export type ThreadOutline = z.output<typeof threadSchema>;
export type OperatorOutline = z.output<typeof operatorSchema>;
