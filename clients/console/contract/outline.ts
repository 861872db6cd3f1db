import type { stages } from '../../../shared/profiles/dremio/profile.ts';

/** What the page draws of a profile. */
export interface Outline {
  stages: { name: Stage; durationMs: number }[];
  /** From the start of the first thread to the end of the last. */
  spanMs: number;
  phases: PhaseOutline[];
  /** By time, the longest first. */
  operators: OperatorOutline[];
  plan?: string;
}

export type Stage = keyof typeof stages;

export interface PhaseOutline {
  phase: number;
  /** The busiest first. There is at least one. */
  threads: ThreadOutline[];
  medianBusyMs: number;
}

export interface ThreadOutline {
  id: string;
  node?: string;
  state?: string;
  /** From the start of the first thread. */
  startMs: number;
  endMs: number;
  busyMs: number;
  /** Time waiting inside operators, mostly for I/O. When neither busy nor waiting, it was blocked. */
  waitMs: number;
  /** The most that any of its operators took in. */
  rows: number;
  memoryBytes: number;
}

export interface OperatorOutline {
  id: string;
  typeName: string;
  /** The start of its line in the plan. */
  detail?: string;
  threads: number;
  busyMs: number;
  waitMs: number;
  slowestMs: number;
  inputRows: number;
  outputRows?: number;
  memoryBytes: number;
}
