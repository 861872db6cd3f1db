import { type ErrorCode, type LeaseLostError, recordable, SluiceError } from '../errors.ts';
import { delay, now, onAbort } from '../timing.ts';
import {
  type Annotation,
  type Ending,
  type Grant,
  type Lease,
  type LeaseCalls,
  type LeaseOptions,
  requestOf,
  safeExpiry,
  withAnnotation,
} from './lease.ts';
import { lossOf, tellOfLoss, whyNotRenewed } from './loss.ts';
import { release } from './release.ts';

/** Bounds how long a revocation goes unnoticed. */
const maxRenewalGapMs = 20_000;
/** Most queries are over by then, and so need no call to confirm a grant that a release reported. */
const confirmAfterMs = 1000;

/** How long before its expiry a lease's signal aborts, given the life left at its last renewal. */
export function timeToStopMs(leftMs: number): number {
  return Math.min(5000, leftMs / 10);
}

/** Renews a granted lease until it is released, and aborts its signal before it can expire. */
export class Holder {
  readonly lease: Lease;
  readonly #calls: LeaseCalls;
  readonly #options: LeaseOptions;
  readonly #leaseId: string;
  readonly #ttlMs: number;
  readonly #startedAt = now();
  readonly #work = new AbortController();
  readonly #renewing = new AbortController();
  readonly #stopListening: () => void;
  #expiresAt = 0;
  #stopAt = 0;
  /** Whether Sluice knows that this process has heard of the grant, and so when the work began. */
  #isConfirmed: boolean;
  #lastFailure: unknown;
  #deadline: ReturnType<typeof setTimeout> | undefined;
  #isAtRunLimit = false;
  #loss: LeaseLostError | undefined;
  #annotation: Annotation = {};
  #idSent: Promise<unknown> | undefined;
  #released: Promise<boolean> | undefined;

  constructor(calls: LeaseCalls, grant: Grant, options: LeaseOptions, onRelease: () => void) {
    const { leaseId, jobId, attempt, queue, rule, memoryLimitBytes } = grant.lease;
    this.#calls = calls;
    this.#options = options;
    this.#leaseId = leaseId;
    this.#ttlMs = (options.ttlSeconds ?? 30) * 1000;
    this.#isConfirmed = grant.expiresInMs !== undefined;
    this.#stopListening = onAbort(options.signal, (reason) => this.#work.abort(reason));
    // The timer is late if the process was suspended, or if the work blocked the event loop.
    const checkedSignal = () => {
      if (now() >= this.#stopAt) this.#lapse();
      return this.#work.signal;
    };
    this.lease = {
      ...{ leaseId, jobId, attempt, queue, rule, memoryLimitBytes },
      get signal() {
        return checkedSignal();
      },
      expiresInMs: () => Math.max(0, this.#expiresAt - now()),
      annotate: (annotation) => this.#annotate(annotation),
      release: (ending = {}) => {
        this.#released ??= this.#release(withAnnotation(ending, this.#annotation)).finally(
          onRelease,
        );
        return this.#released;
      },
    };
    this.#extendTo(grant.expiresAt);
    // It fails only by being withdrawn.
    this.#keepRenewing(grant.expiresInMs).catch(() => {});
  }

  async #keepRenewing(firstLifeMs: number | undefined): Promise<void> {
    const { signal } = this.#renewing;
    const onFailure = (error: unknown) => {
      this.#lastFailure = error;
      if (error instanceof SluiceError && error.code === 'throttled') void this.#renewAlone();
    };
    for (let lifeMs = firstLifeMs; ; ) {
      await delay(this.#renewalDueInMs(lifeMs), signal);
      const leftMs = this.#expiresAt - now();
      const slackMs = Math.min(leftMs / 5, lifeMs === undefined ? confirmAfterMs : maxRenewalGapMs);
      const patienceMs = Math.max(250, leftMs / 3);
      const renewal = { leaseId: this.#leaseId, slackMs, patienceMs, signal, onFailure };
      const { answer, sentAt } = await this.#calls.renewals.renew(renewal);
      signal.throwIfAborted();
      if ('code' in answer) return this.#lose(answer.code as ErrorCode, answer.detail);
      if (answer.state !== 'granted') return this.#lose('lease-expired', 'Its slot has gone.');
      lifeMs = answer.expiresInMs;
      this.#isConfirmed = true;
      this.#lastFailure = undefined;
      // A renewal leaves at least half of the life, unless the queue's `maxRunSeconds` forbids it.
      this.#isAtRunLimit = lifeMs < this.#ttlMs / 2 - (now() - sentAt);
      this.#extendTo(safeExpiry({ answer, sentAt }));
    }
  }

  /** Waiters can use up the rate limit of the batch route. They leave that of this one alone. */
  async #renewAlone(): Promise<void> {
    if (this.#expiresAt - now() > this.#ttlMs / 2) return;
    const request = { leaseId: this.#leaseId, waitSeconds: 0 };
    const { signal } = this.#renewing;
    // The batch goes on trying, and it reports whatever is wrong.
    const reply = await this.#calls.connection
      .call('renew', request, { signal, retryForMs: 0 })
      .catch(() => undefined);
    if (reply?.body.state !== 'granted' || signal.aborted) return;
    this.#extendTo(safeExpiry({ answer: reply.body, sentAt: reply.sentAt }));
  }

  /** Sluice extends a lease only once half of its life has gone, so an earlier call is wasted. */
  #renewalDueInMs(lifeMs: number | undefined): number {
    const leftMs = Math.max(0, this.#expiresAt - now());
    if (lifeMs === undefined) return Math.min(confirmAfterMs, leftMs / 3);
    const untilHalfMs = lifeMs - this.#ttlMs / 2;
    const dueInMs = untilHalfMs > 0 ? untilHalfMs + 20 : leftMs / 4;
    return Math.max(20, Math.min(dueInMs, leftMs * 0.55, maxRenewalGapMs));
  }

  #extendTo(expiresAt: number): void {
    if (expiresAt <= this.#expiresAt) return;
    this.#expiresAt = expiresAt;
    const isRenewal = this.#deadline !== undefined;
    this.#stopAt = expiresAt - timeToStopMs(Math.max(0, expiresAt - now()));
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#lapse(), this.#stopAt - now());
    if (isRenewal) queueMicrotask(() => this.#options.onRenewed?.());
  }

  #lapse(): void {
    if (this.#isAtRunLimit) {
      this.#lose('runtime-exceeded', "It has reached its queue's maxRunSeconds.");
      return;
    }
    this.#lose('lease-expired', whyNotRenewed(this.#lastFailure));
  }

  #lose(code: ErrorCode, detail: string): void {
    if (this.#renewing.signal.aborted) return;
    this.#loss = lossOf(code, detail, this.#lastFailure);
    this.#stopRenewing();
    tellOfLoss(this.#loss, this.#work, this.#options);
  }

  /** A repeated allocate fills in what the job's record lacks. */
  #annotate(annotation: Annotation): void {
    Object.assign(this.#annotation, annotation);
    const externalId = annotation.externalId?.slice(0, 256).toWellFormed();
    if (!externalId || this.#options.externalId || this.#renewing.signal.aborted) return;
    const request = { ...requestOf(this.#options), sql: undefined, externalId, waitSeconds: 0 };
    this.#idSent ??= this.#calls.connection
      .call('allocate', request, { retryForMs: 0 })
      .catch(() => {});
  }

  #stopRenewing(): void {
    clearTimeout(this.#deadline);
    this.#renewing.abort('over');
  }

  async #release({ outcome, error }: Ending): Promise<boolean> {
    if (now() >= this.#expiresAt) this.#lapse();
    this.#stopRenewing();
    this.#stopListening();
    const request = {
      leaseId: this.#leaseId,
      outcome,
      error: error === undefined ? undefined : recordable(error),
      runMs: this.#isConfirmed ? undefined : Math.round(now() - this.#startedAt),
      runtimeExceeded:
        (this.#loss?.code === 'runtime-exceeded' && outcome !== 'completed') || undefined,
    };
    if (this.#idSent) await this.#idSent;
    return release(this.#calls, request, this.#expiresAt);
  }
}
