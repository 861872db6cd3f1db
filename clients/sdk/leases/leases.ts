import type { Connection } from '../connection.ts';
import {
  causeOf,
  hasCode,
  LeaseLostError,
  NotAdmittedError,
  SluiceError,
  UnavailableError,
} from '../errors.ts';
import { admit } from './admit.ts';
import { CallLimit } from './call-limit.ts';
import { HeldCalls } from './held-calls.ts';
import { Holder } from './holder.ts';
import type { Lease, LeaseCalls, LeaseOptions } from './lease.ts';
import { RenewalBatch } from './renewal-batch.ts';
import { WakeUps } from './wake-ups.ts';

/** A larger burst would only queue at the store, and there delay the renewals of running work. */
const maxCallsAtOnce = 100;

const refusals = [
  'queue-full',
  'rejected-by-rule',
  'queue-timeout',
  'lease-expired',
  'runtime-exceeded',
  'revoked',
  'released',
] as const;

/** The leases of one client, which share their calls to Sluice. */
export class Leases {
  readonly #calls: LeaseCalls;
  readonly #holder: string;
  /** Sluice tells holders apart, but to it this client is one holder. */
  readonly #attemptsInUse = new Set<string>();

  constructor(connection: Connection, holder: string) {
    this.#holder = holder;
    this.#calls = {
      connection,
      renewals: new RenewalBatch(connection, 0),
      heldCalls: new HeldCalls(connection),
      wakeUps: new WakeUps(),
      allocations: new CallLimit(maxCallsAtOnce),
      releases: new CallLimit(maxCallsAtOnce),
    };
  }

  async acquire(options: LeaseOptions): Promise<Lease> {
    options.signal?.throwIfAborted();
    const { jobId = crypto.randomUUID(), attempt = 0 } = options;
    const key = `${jobId}/${attempt}`;
    if (this.#attemptsInUse.has(key)) {
      const detail = `This process already runs attempt ${attempt} of ${jobId}. Use another id.`;
      throw new SluiceError('holder-conflict', detail);
    }
    this.#attemptsInUse.add(key);
    const forget = () => this.#attemptsInUse.delete(key);
    const named = { ...options, jobId, attempt, holder: options.holder ?? this.#holder };
    try {
      return new Holder(this.#calls, await admit(this.#calls, named), named, forget).lease;
    } catch (error) {
      forget();
      if (hasCode(error, ...refusals)) throw new NotAdmittedError(error.code, error.message, error);
      if (error instanceof UnavailableError && options.whenUnavailable === 'run') {
        return withoutSlot(named);
      }
      throw error;
    }
  }
}

/** Runs work on a lease once it is granted, records the outcome, and always releases. */
export async function runOn<T>(
  granted: Promise<Lease>,
  options: LeaseOptions,
  work: (lease: Lease) => T | Promise<T>,
): Promise<T> {
  const lease = await granted;
  try {
    lease.signal.throwIfAborted();
    const result = await work(lease);
    const ranWithoutSlot =
      lease.expiresInMs() === 0 && lease.signal.reason instanceof LeaseLostError;
    if (ranWithoutSlot) throw lease.signal.reason;
    await lease.release({ outcome: 'completed' });
    return result;
  } catch (thrown) {
    const error = causeOf(thrown, lease.signal);
    await lease.release({ outcome: options.signal?.aborted ? 'canceled' : 'failed', error });
    throw error;
  }
}

function withoutSlot({
  jobId,
  attempt,
  signal,
  maxMemoryBytes,
}: LeaseOptions & Pick<Lease, 'jobId' | 'attempt'>): Lease {
  return {
    jobId,
    attempt,
    memoryLimitBytes: maxMemoryBytes || null,
    signal: signal ?? new AbortController().signal,
    expiresInMs: () => 0,
    annotate: () => {},
    release: async () => false,
  };
}
