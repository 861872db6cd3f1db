import type { Lease as LeaseAnswer, QueuedLease } from '../../../shared/api/lease-routes.ts';
import type { Outcome } from '../../../shared/jobs/job.ts';
import type { Shape } from '../../../shared/masking/shape.ts';
import type { Connection } from '../connection.ts';
import type { LeaseLostError } from '../errors.ts';
import type { Input } from '../operations.ts';
import type { CallLimit } from './call-limit.ts';
import type { HeldCalls } from './held-calls.ts';
import type { RenewalBatch } from './renewal-batch.ts';
import type { WakeUps } from './wake-ups.ts';

/** The fields of `POST /v1/leases`, and how to behave while the lease lasts. */
export type LeaseOptions = Omit<Input<'allocate'>, 'waitSeconds'> & LeaseBehaviour;

export interface LeaseBehaviour {
  /** Stops the wait, and later aborts the lease's own signal. */
  signal?: AbortSignal;
  /** Hears of the lease's place, each time that Sluice reports it. */
  onQueued?(place: QueuedLease): void;
  /** Hears that a renewal has extended the lease. */
  onRenewed?(): void;
  /** Hears that the lease has ended, or is about to, while it is in use. */
  onLost?(error: LeaseLostError): void;
  /** `continue` leaves the signal alone if the lease expires. A revoked lease still aborts it. */
  whenLost?: 'abort' | 'continue';
  /** `run` goes ahead with no slot if Sluice is unavailable for `retryForMs` before the grant. */
  whenUnavailable?: 'fail' | 'run';
}

/** A slot, which is renewed until it is released. */
export interface Lease {
  readonly jobId: string;
  readonly attempt: number;
  /** These three are absent only if `whenUnavailable: 'run'` went ahead with no slot. */
  readonly leaseId?: string;
  readonly queue?: string;
  readonly rule?: string;
  /** `null` if nothing limits it. */
  readonly memoryLimitBytes: number | null;
  /** Aborts when the work must stop, and before the slot can go to anyone else. Reading it checks the clock. */
  readonly signal: AbortSignal;
  /** How long the slot is sure to stay taken, if no renewal gets through. */
  expiresInMs(): number;
  /** Adds what was not known when the lease was asked for to its query's history. */
  annotate(annotation: Annotation): void;
  /** Never fails. If it gives `false`, Sluice did not hear, and the slot is free at its expiry. */
  release(ending?: Ending): Promise<boolean>;
}

export interface Annotation {
  /** The engine's own id for the query. The first one stands. */
  externalId?: string;
  /** Makes the outcome `failed`, though the work returns. */
  error?: unknown;
  /** The shape of its SQL, which saves the query log from working that out again. */
  shape?: Shape;
}

/** An ending, with the error that was noted while the query ran. */
export function withAnnotation(ending: Ending, { error }: Annotation = {}): Ending {
  if (error === undefined || ending.outcome === 'canceled') return ending;
  return { outcome: 'failed', error: ending.error ?? error };
}

/** The fields of a lease's options that are sent to Sluice. */
export function requestOf(options: LeaseOptions) {
  const { signal, onQueued, onRenewed, onLost, whenLost, whenUnavailable, ...fields } = options;
  return fields;
}

export interface Ending {
  outcome?: Outcome;
  error?: unknown;
}

/** What all the leases of one client share. */
export interface LeaseCalls {
  connection: Connection;
  /** Never held open, so that no holder's renewal waits for another lease's grant. */
  renewals: RenewalBatch;
  heldCalls: HeldCalls;
  wakeUps: WakeUps;
  allocations: CallLimit;
  releases: CallLimit;
}

/** What Sluice said of a lease, and when the call that asked was sent, on this process's clock. */
export interface Report<Answer = LeaseAnswer> {
  answer: Answer;
  sentAt: number;
}

/** The time until which the lease is sure to last. */
export function safeExpiry({ answer, sentAt }: Report): number {
  return sentAt + answer.heldMs + answer.expiresInMs;
}

/** A lease that has just been found to hold a slot. */
export interface Grant {
  lease: LeaseAnswer;
  expiresAt: number;
  /** The life that Sluice reported. It is absent if only another lease's release told of the grant. */
  expiresInMs?: number;
}

export function grantOf(report: Report): Grant {
  const { answer } = report;
  return { lease: answer, expiresAt: safeExpiry(report), expiresInMs: answer.expiresInMs };
}
