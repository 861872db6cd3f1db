import type { EndedLease, Lease } from '../../../shared/api/lease-routes.ts';
import { chunks } from '../../../shared/core/chunks.ts';
import type { Connection } from '../connection.ts';
import { longestCallMs } from '../operations.ts';
import { maxLeasesInRenewal } from '../route-shapes.ts';
import { backoffMs, now, onAbort } from '../timing.ts';

/** What Sluice last said of a lease, placed on this process's clock. */
export interface Sighting<Answer = Lease> {
  answer: Answer;
  sentAt: number;
  receivedAt: number;
}

/** The time until which the lease is sure to last. */
export function safeExpiry({ answer, sentAt }: Sighting): number {
  return sentAt + answer.heldMs + answer.expiresInMs;
}

export interface Ask {
  leaseId: string;
  /** How long after the last call this may be sent, so that it shares a call with others. */
  slackMs: number;
  /** With no reply in this time, it is also sent in the next call. The first answer counts. */
  patienceMs?: number;
  /** Withdraws it. Until then it is sent again after each failure. */
  signal: AbortSignal;
  onFailure(error: unknown): void;
}

export type Answered = Sighting<Lease | EndedLease>;

interface Member<A> {
  ask: A;
  resolve(answered: Answered): void;
  isSettled: boolean;
}

interface Call<A> {
  unsettled: Set<Member<A>>;
  controller: AbortController;
}

/** Gathers the renewals of a process into few calls. */
export class RenewalBatch<A extends Ask = Ask> {
  readonly #connection: Connection;
  readonly #waitSeconds: number;
  readonly #pending = new Set<Member<A>>();
  readonly #calls = new Set<Call<A>>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #nextCallAt = Number.POSITIVE_INFINITY;
  #lastCallAt = Number.NEGATIVE_INFINITY;
  #failures = 0;

  /** Hears of each call's end, with the answers that came too late to be wanted. */
  onCallEnd: (wanted: Answered[], unwanted: Answered[]) => void = () => {};

  constructor(connection: Connection, waitSeconds: number) {
    this.#connection = connection;
    this.#waitSeconds = waitSeconds;
  }

  renew(ask: A): Promise<Answered> {
    return new Promise((resolve, reject) => {
      ask.signal.throwIfAborted();
      const stopListening = onAbort(ask.signal, (reason) => {
        this.#settle(member);
        reject(reason);
      });
      const member: Member<A> = {
        ask,
        isSettled: false,
        resolve(answered) {
          stopListening();
          resolve(answered);
        },
      };
      this.#pending.add(member);
      this.sendWithin(ask.slackMs);
    });
  }

  /** Sends whatever is pending, at most `slackMs` after the last call began. */
  sendWithin(slackMs: number): void {
    this.#sendBy(this.#lastCallAt + slackMs);
  }

  /** The asks that have been sent and still wait for their answers. */
  *inFlight(): Generator<A> {
    for (const { unsettled } of this.#calls) for (const { ask } of unsettled) yield ask;
  }

  #sendBy(time: number): void {
    const at = Math.max(time, now());
    if (at >= this.#nextCallAt || this.#pending.size === 0) return;
    this.#cancelTimer();
    this.#nextCallAt = at;
    this.#timer = setTimeout(() => {
      this.#cancelTimer();
      this.#lastCallAt = now();
      for (const members of chunks([...this.#pending], maxLeasesInRenewal)) this.#send(members);
      this.#pending.clear();
    }, at - now());
  }

  async #send(members: Member<A>[]): Promise<void> {
    const call = { unsettled: new Set(members), controller: new AbortController() };
    const { signal } = call.controller;
    const patienceMs = Math.min(...members.map(({ ask }) => ask.patienceMs ?? 60_000));
    const impatience = setTimeout(() => this.#sendAgain(call, 0), patienceMs);
    const leaseIds = members.map(({ ask }) => ask.leaseId);
    const request = { leaseIds, waitSeconds: this.#waitSeconds };
    this.#calls.add(call);
    try {
      // A late reply still renews, so a call that is not held stays open beside its repeat.
      const timeoutMs = this.#waitSeconds === 0 ? longestCallMs : undefined;
      const once = { signal, timeoutMs, retryForMs: 0 };
      const reply = await this.#connection.call('renewMany', request, once);
      this.#calls.delete(call);
      this.#failures = 0;
      this.#deliver(call, reply.body.leases, reply.sentAt);
    } catch (error) {
      this.#calls.delete(call);
      if (signal.aborted) return this.onCallEnd([], []);
      for (const { ask } of call.unsettled) ask.onFailure(error);
      this.#sendAgain(call, backoffMs(this.#failures++, Math.min(1000, patienceMs / 2)));
    } finally {
      clearTimeout(impatience);
    }
  }

  #deliver({ unsettled }: Call<A>, answers: Answered['answer'][], sentAt: number): void {
    const receivedAt = now();
    const byId = new Map([...unsettled].map((member) => [member.ask.leaseId, member]));
    const wanted: Answered[] = [];
    const unwanted: Answered[] = [];
    for (const answer of answers) {
      const member = byId.get(answer.leaseId);
      const answered = { answer, sentAt, receivedAt };
      if (!member || member.isSettled) {
        unwanted.push(answered);
        continue;
      }
      wanted.push(answered);
      this.#settle(member);
      member.resolve(answered);
    }
    this.onCallEnd(wanted, unwanted);
  }

  #sendAgain({ unsettled }: Call<A>, afterMs: number): void {
    for (const member of unsettled) if (!member.isSettled) this.#pending.add(member);
    this.#sendBy(now() + afterMs);
  }

  /** Leaves no timer or call that nobody needs, since either would keep the process alive. */
  #settle(member: Member<A>): void {
    member.isSettled = true;
    if (this.#pending.delete(member) && this.#pending.size === 0) this.#cancelTimer();
    for (const { unsettled, controller } of this.#calls) {
      if (unsettled.delete(member) && unsettled.size === 0) controller.abort();
    }
  }

  #cancelTimer(): void {
    clearTimeout(this.#timer);
    this.#nextCallAt = Number.POSITIVE_INFINITY;
  }
}
