import type { QueuedLease } from '../../../../shared/api/lease-routes.ts';
import { duration } from '../../../../shared/core/quantities.ts';
import type { Traits } from '../sql/statement.ts';
import { report } from '../wire/messages.ts';
import type { Backend } from './backend.ts';
import { keepAlive, type LockAnswer, lockCheck } from './side-query.ts';

const firstNoticeAfterMs = 1000;
const noticeEveryMs = 10_000;
const firstCheckAfterMs = 100;
const checkEveryMs = 500;
const keepAliveEveryMs = 5000;

/** What a session does while its statement waits: it says why, and looks for a lock cycle. */
export class Wait {
  place: Pick<QueuedLease, 'queue' | 'position' | 'reason'> | undefined;
  readonly #backend: Backend;
  readonly #traits: Traits;
  readonly #since: number;
  #noticeAt: number;
  #checkAt: number;
  #mayHoldLocks: boolean;

  /** `hasRun` is whether the session has ever run anything that could take a lock. */
  constructor(backend: Backend, traits: Traits, since: number, hasRun: boolean) {
    this.#backend = backend;
    this.#traits = traits;
    this.#since = since;
    this.#noticeAt = since + firstNoticeAfterMs;
    this.#checkAt = since + (backend.pipeline.isIdle ? checkEveryMs : firstCheckAfterMs);
    this.#mayHoldLocks = backend.takesSideQueries && (hasRun || !backend.pipeline.isIdle);
  }

  /** The notice to send now, if one is due. */
  notice(now: number): Buffer | undefined {
    if (now < this.#noticeAt || !this.place) return undefined;
    const { queue, position, reason } = this.place;
    // Sluice does not report every step forward, so the position is worth giving only at first.
    const isFirst = this.#noticeAt === this.#since + firstNoticeAfterMs;
    const progress = isFirst ? `at position ${position}` : `for ${duration(now - this.#since)} now`;
    this.#noticeAt = now + noticeEveryMs;
    return report('NOTICE', '00000', `waiting in ${queue}, ${progress} (${reason})`);
  }

  /** If it is time to, asks whether a query that has a slot may be waiting for this session. */
  check(now: number, onBlocking: () => void): void {
    const backend = this.#backend;
    const { pipeline } = backend;
    if (now < this.#checkAt || backend.isBusy || pipeline.isSkipping) return;
    backend.flush();
    if (!pipeline.isDrained) return;
    const isIdle = pipeline.status === 'I' && !pipeline.groupHasRun;
    // A query would take the snapshot, after which `SET TRANSACTION` fails and `LOCK` is too late.
    const isTooEarly = this.#traits.mustComeFirst && !pipeline.transactionHasRun;
    const mayAsk = isIdle || (!isTooEarly && !pipeline.hasFailed);
    const asks = this.#mayHoldLocks && mayAsk;
    this.#checkAt = now + (isIdle && !asks ? keepAliveEveryMs : checkEveryMs);
    const onAnswer = (answer: LockAnswer | undefined) => {
      // While it waits, a session can take no new lock.
      if (answer === undefined || (answer === 'free' && isIdle)) this.#mayHoldLocks = false;
      if (answer === 'blocks') onBlocking();
    };
    const within = pipeline.groupHasRun ? 'group' : isIdle ? 'idle' : 'transaction';
    if (asks) backend.ask(lockCheck(within, onAnswer));
    else if (!pipeline.groupHasRun) backend.ask(keepAlive());
  }
}
