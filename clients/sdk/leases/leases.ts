import type { Connection } from '../connection.ts';
import {
  causeOf,
  hasCode,
  LeaseLostError,
  NotAdmittedError,
  SluiceError,
  UnavailableError,
} from '../errors.ts';
import { type Input, replyWithinMs } from '../operations.ts';
import { now } from '../timing.ts';
import { HeldCalls } from './held-calls.ts';
import { Hold } from './hold.ts';
import type { Grant, Lease, LeaseOptions, LeaseParts } from './lease.ts';
import { leastPatienceMs, release } from './release.ts';
import { RenewalBatch, type Sighting } from './renewal-batch.ts';
import { Turns } from './turns.ts';
import { grantFrom, isUsable, waitForGrant } from './wait-for-grant.ts';
import { WakeUps } from './wake-ups.ts';

type Named = LeaseOptions & { jobId: string; attempt: number };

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
  readonly #parts: LeaseParts;
  readonly #holder: string;
  /** Sluice tells holders apart, but to it this client is one holder. */
  readonly #attemptsInUse = new Set<string>();

  constructor(connection: Connection, holder: string) {
    this.#holder = holder;
    this.#parts = {
      connection,
      renewals: new RenewalBatch(connection, 0),
      heldCalls: new HeldCalls(connection),
      wakeUps: new WakeUps(),
      allocations: new Turns(maxCallsAtOnce),
      releases: new Turns(maxCallsAtOnce),
    };
  }

  async run<T>(options: LeaseOptions, work: (lease: Lease) => T | Promise<T>): Promise<T> {
    const lease = await this.acquire(options);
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
    const named = { ...options, jobId, attempt };
    try {
      return new Hold(this.#parts, await this.#admit(named), named, forget).lease;
    } catch (error) {
      forget();
      if (hasCode(error, ...refusals)) throw new NotAdmittedError(error.code, error.message, error);
      if (error instanceof UnavailableError && options.whenUnavailable === 'run') {
        return withoutSlot(named);
      }
      throw error;
    }
  }

  async #admit(options: Named): Promise<Grant> {
    const giveUpAt = now() + (options.queueTimeoutSeconds ?? Infinity) * 1000;
    let { answer, ...times } = await this.#allocate(options, giveUpAt);
    const { leaseId } = answer;
    try {
      for (;;) {
        const grant =
          answer.state === 'granted'
            ? grantFrom({ answer, ...times })
            : await waitForGrant(this.#parts, { answer, ...times }, options, giveUpAt);
        if (isUsable(grant)) return grant;
        const { signal } = options;
        const reply = await this.#parts.connection.call(
          'renew',
          { leaseId, waitSeconds: 0 },
          { signal },
        );
        [answer, times] = [reply.body, { sentAt: reply.sentAt, receivedAt: now() }];
      }
    } catch (error) {
      const hasEnded = error instanceof SluiceError && error.status === 410;
      if (!hasEnded) await this.#cancel(leaseId);
      throw error;
    }
  }

  /** It is not held open: waiters wait in batches, and one that knows its id can be canceled. */
  async #allocate(options: Named, giveUpAt: number): Promise<Sighting> {
    const { connection, allocations } = this.#parts;
    const { signal, onQueued, onRenewed, onLost, whenLost, whenUnavailable, ...fields } = options;
    const request = { ...fields, holder: fields.holder ?? this.#holder, waitSeconds: 0 };
    const mayRunAnyway = whenUnavailable === 'run';
    const deadline = mayRunAnyway
      ? now() + connection.retryForMs
      : Math.max(giveUpAt, now() + replyWithinMs);
    let wasSent = false;
    const send = () => {
      const timeoutMs =
        mayRunAnyway || wasSent
          ? Math.min(replyWithinMs, Math.max(1000, deadline - now()))
          : replyWithinMs;
      wasSent = true;
      return connection.call('allocate', request, { signal, timeoutMs, retryForMs: 0 });
    };
    // Work that would rather run than wait for Sluice must not wait behind calls that hang.
    const attempt = mayRunAnyway ? send : () => allocations.take(send, signal);
    try {
      const { body, sentAt } = await connection.retrying(attempt, { signal, deadline });
      return { answer: body, sentAt, receivedAt: now() };
    } catch (error) {
      if (wasSent && signal?.aborted) await this.#cancelUnseen(request);
      throw error;
    }
  }

  /** The call may have landed though its reply never came. The same request gives the same id. */
  async #cancelUnseen(request: Input<'allocate'>): Promise<void> {
    const once = { retryForMs: 0, timeoutMs: leastPatienceMs };
    const reply = await this.#parts.connection.call('allocate', request, once).catch(() => {});
    if (reply) await this.#cancel(reply.body.leaseId);
  }

  #cancel(leaseId: string): Promise<boolean> {
    return release(this.#parts, { leaseId, outcome: 'canceled' }, now() + leastPatienceMs / 4);
  }
}

function withoutSlot({ jobId, attempt, signal, maxMemoryBytes }: Named): Lease {
  return {
    jobId,
    attempt,
    memoryLimitBytes: maxMemoryBytes || null,
    signal: signal ?? new AbortController().signal,
    expiresInMs: () => 0,
    release: async () => false,
  };
}
