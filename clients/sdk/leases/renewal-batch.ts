import type { EndedLease, Lease } from '../../../shared/api/lease-routes.ts';
import { chunks } from '../../../shared/core/chunks.ts';
import type { Connection } from '../connection.ts';
import { longestCallMs } from '../operations.ts';
import { maxLeasesInRenewal } from '../route-shapes.ts';
import { backoffMs, now, unlessAborted } from '../timing.ts';
import type { Report } from './lease.ts';

export interface Renewal {
  leaseId: string;
  /** How long after the last call this may be sent, so that it shares a call with others. */
  slackMs: number;
  /** With no reply in this time, it is also sent in the next call. The first answer counts. */
  patienceMs?: number;
  /** Withdraws it. Until then it is sent again after each failure. */
  signal: AbortSignal;
  onFailure(error: unknown): void;
}

export type RenewalReport = Report<Lease | EndedLease>;

/** Renewals that wait for their answers, by lease id. */
type Unanswered<R> = Map<string, R & { resolve(report: RenewalReport): void }>;

/** Gathers the renewals of a process into few calls. */
export class RenewalBatch<R extends Renewal = Renewal> {
  readonly #connection: Connection;
  readonly #waitSeconds: number;
  readonly #unsent: Unanswered<R> = new Map();
  readonly #calls = new Map<AbortController, Unanswered<R>>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #nextCallAt = Infinity;
  #lastCallAt = -Infinity;
  #failures = 0;

  /** Hears of each call's end: whether it brought a grant, and whether any answer came too late to matter. */
  onCallEnd: (hasGrant: boolean, hasLateAnswer: boolean) => void = () => {};

  constructor(connection: Connection, waitSeconds: number) {
    this.#connection = connection;
    this.#waitSeconds = waitSeconds;
  }

  renew(renewal: R): Promise<RenewalReport> {
    return unlessAborted(renewal.signal, (resolve) => {
      this.#unsent.set(renewal.leaseId, { ...renewal, resolve });
      this.sendWithin(renewal.slackMs);
      return () => this.#forget(renewal.leaseId);
    });
  }

  /** Sends whatever is unsent, at most `slackMs` after the last call began. */
  sendWithin(slackMs: number): void {
    this.#sendBy(this.#lastCallAt + slackMs);
  }

  /** The renewals that have been sent and still wait for their answers. */
  *inFlight(): Generator<R> {
    for (const unanswered of this.#calls.values()) yield* unanswered.values();
  }

  #sendBy(time: number): void {
    const at = Math.max(time, now());
    if (at >= this.#nextCallAt || this.#unsent.size === 0) return;
    this.#cancelTimer();
    this.#nextCallAt = at;
    this.#timer = setTimeout(() => {
      this.#cancelTimer();
      this.#lastCallAt = now();
      for (const some of chunks([...this.#unsent], maxLeasesInRenewal)) this.#send(new Map(some));
      this.#unsent.clear();
    }, at - now());
  }

  async #send(unanswered: Unanswered<R>): Promise<void> {
    const call = new AbortController();
    const sendAgain = (afterMs: number) => {
      for (const [leaseId, renewal] of unanswered) this.#unsent.set(leaseId, renewal);
      this.#sendBy(now() + afterMs);
    };
    const patienceMs = Math.min(
      ...[...unanswered.values()].map((each) => each.patienceMs ?? 60_000),
    );
    const impatience = setTimeout(() => sendAgain(0), patienceMs);
    const request = { leaseIds: [...unanswered.keys()], waitSeconds: this.#waitSeconds };
    // A late reply still renews, so a call that is not held stays open beside its repeat.
    const timeoutMs = this.#waitSeconds === 0 ? longestCallMs : undefined;
    this.#calls.set(call, unanswered);
    try {
      const once = { signal: call.signal, timeoutMs, retryForMs: 0 };
      const { body, sentAt } = await this.#connection.call('renewMany', request, once);
      this.#failures = 0;
      const wanted = body.leases.filter(({ leaseId }) => unanswered.has(leaseId));
      for (const answer of wanted) unanswered.get(answer.leaseId)?.resolve({ answer, sentAt });
      const hasGrant = wanted.some((answer) => 'state' in answer && answer.state === 'granted');
      this.onCallEnd(hasGrant, wanted.length < body.leases.length);
    } catch (error) {
      if (call.signal.aborted) return this.onCallEnd(false, false);
      for (const { onFailure } of unanswered.values()) onFailure(error);
      sendAgain(backoffMs(this.#failures++, Math.min(1000, patienceMs / 2)));
    } finally {
      this.#calls.delete(call);
      clearTimeout(impatience);
    }
  }

  /** Leaves no timer or call that nobody needs, since either would keep the process alive. */
  #forget(leaseId: string): void {
    if (this.#unsent.delete(leaseId) && this.#unsent.size === 0) this.#cancelTimer();
    for (const [call, unanswered] of this.#calls) {
      if (unanswered.delete(leaseId) && unanswered.size === 0) call.abort('unneeded');
    }
  }

  #cancelTimer(): void {
    clearTimeout(this.#timer);
    this.#nextCallAt = Infinity;
  }
}
