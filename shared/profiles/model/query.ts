import type { Stage } from '../../api/outline.ts';
import { Problem } from '../../core/problem.ts';
import type { Outcome } from '../../jobs/job.ts';
import { maxOperators, maxThreads } from '../limits.ts';

/**
 * What a profile says of one query, whichever engine wrote it: a tree of operators, and the threads
 * that ran them. Names are the engine's own. Every time is elapsed time, in milliseconds, so a
 * reader scales whatever its engine has summed over work that ran side by side.
 */
export interface Query {
  engine: Engine;
  /** The engine's own id of the query. */
  id?: string;
  sql?: string;
  user?: string;
  queue?: string;
  /** The client program. */
  source?: string;
  /** Absent while it runs. */
  outcome?: Outcome;
  /** Why it failed or was canceled. */
  failure?: Failure;
  /** Absent if the engine keeps no time of day. */
  submittedAt?: number;
  /** From its submission to its end, or to its last report. The next four are parts of it. */
  elapsedMs: number;
  queuedMs?: number;
  engineStartMs?: number;
  planningMs?: number;
  /** The part of planning that went on getting metadata. */
  metadataMs?: number;
  /** In order, if the engine lists them itself. */
  stages?: Stage[];
  peakMemoryBytes?: number;
  /** The plan as the engine printed it. */
  planText?: string;
  threads: Thread[];
  operators: Operator[];
}

export type Engine = 'dremio' | 'trino' | 'presto' | 'postgres' | 'duckdb' | 'spark';

export const engineNames: Record<Engine, string> = {
  dremio: 'Dremio',
  trino: 'Trino',
  presto: 'Presto',
  postgres: 'Postgres',
  duckdb: 'DuckDB',
  spark: 'Spark',
};

export interface Failure {
  /** The engine's name for the error, such as `EXCEEDED_LOCAL_MEMORY_LIMIT`. */
  code?: string;
  message?: string;
  isOutOfMemory?: boolean;
  operator?: Operator;
}

/** One share of a phase's work: a task of Trino's, a Spark stage on one executor, a Postgres worker. */
export interface Thread {
  id: string;
  phase: number;
  node?: string;
  state?: Outcome | 'running';
  startedAt?: number;
  endedAt?: number;
  memoryBytes?: number;
  /** How long it was ready to run, but had no core. */
  starvedMs?: number;
  memoryWaitMs?: number;
  clientWaitMs?: number;
}

export interface Operator {
  id: string;
  phase: number;
  name: string;
  /** A `loop-join` compares every row of one side with every row of the other. */
  role?: 'scan' | 'join' | 'loop-join' | 'lock';
  table?: string;
  /** What the plan says of it, such as a join's condition. */
  detail?: string;
  /** The operator that reads its output. */
  parent?: Operator;
  children: Operator[];
  estimatedRows?: number;
  /** From all its sides, over all its threads. */
  inputRows: number;
  /** Absent if the profile does not tell. */
  outputRows?: number;
  /** The rows that a scan read, only for its filter to drop them. */
  discardedRows?: number;
  runs: Run[];
  /** Where a thread splits its work further, as into Trino's drivers or Spark's tasks: those pieces. */
  pieces?: Work[];
}

export interface Work {
  thread: Thread;
  busyMs: number;
  waitMs?: number;
  inputRows: number;
}

/** One operator on one thread. Its time leaves out that of its children. */
export interface Run extends Work {
  /** For a scan's source, or for a lock. */
  waitMs: number;
  setupMs?: number;
  outputRows?: number;
  inputBytes?: number;
  memoryBytes?: number;
  spill?: Spill;
}

/** Each figure is 0 if the engine does not give it. */
export interface Spill {
  bytes: number;
  times: number;
  ms: number;
}

export function spillOf(bytes: number, times = 0, ms = 0): Spill | undefined {
  return bytes > 0 || times > 0 ? { bytes, times, ms } : undefined;
}

export const busyTime = ({ busyMs, setupMs = 0 }: Run): number => busyMs + setupMs;

export const isJoin = ({ role }: Operator): boolean => role === 'join' || role === 'loop-join';

/** Adds an operator to the tree. Unless it has an id, it is numbered in the order of adding. */
export function addOperator(
  { operators }: Pick<Query, 'operators'>,
  fields: Pick<Operator, 'phase' | 'name'> & Partial<Operator>,
): Operator {
  checkCount(operators.length + 1, maxOperators, 'different operators');
  const id = pairId(fields.phase, operators.length);
  const operator = { id, children: [], inputRows: 0, runs: [], ...fields };
  operator.name = operator.name.trim().slice(0, maxNameLength);
  operator.table = operator.table?.slice(0, maxNameLength);
  operator.parent?.children.push(operator);
  operators.push(operator);
  return operator;
}

export function addThread(
  { threads }: Pick<Query, 'threads'>,
  number: number,
  fields: Omit<Thread, 'id'>,
): Thread {
  checkCount(threads.length + 1, maxThreads, 'threads');
  const node = fields.node?.slice(0, maxNameLength);
  const thread = { ...fields, id: pairId(fields.phase, number), node };
  threads.push(thread);
  return thread;
}

const maxNameLength = 256;

/** An operator or a thread, by its phase and its own number, as in `01-03`. */
export function pairId(phase: number, number: number): string {
  return `${String(phase).padStart(2, '0')}-${String(number).padStart(2, '0')}`;
}

export function checkCount(count: number, max: number, what: string): void {
  if (count > max) throw new Problem('too-large', `The profile has more than ${max} ${what}.`);
}
