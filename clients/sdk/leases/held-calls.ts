import type { Connection } from '../connection.ts';
import { type Renewal, RenewalBatch, type RenewalReport } from './renewal-batch.ts';

/** Where a waiter stands. Within a lane, leases are granted in the order that they joined. */
interface Waiter extends Renewal {
  lane: string;
  joinedAfter: number;
  joinedBefore: number;
}

const holdSeconds = 10;
/** The time between the starts of two held calls. */
const gapMs = { least: 10, besideAnother: 100, most: 500 };

/** Waits for the grants of the waiters near the front, with as few calls held open as it can. */
export class HeldCalls {
  readonly #batch: RenewalBatch<Waiter>;
  #gapMs = gapMs.least;

  constructor(connection: Connection) {
    this.#batch = new RenewalBatch(connection, holdSeconds);
    this.#batch.onCallEnd = (hasGrant, hasLateAnswer) => {
      // While this process's own releases wake its waiters first, held calls are only a backstop.
      if (hasGrant) this.#gapMs = gapMs.least;
      else if (hasLateAnswer) this.#gapMs = Math.min(gapMs.most, this.#gapMs * 2);
      this.#batch.sendWithin(this.#gapMs);
    };
  }

  /** `slackMs` is how long the waiter may go without a renewal. */
  watch(waiter: Waiter): Promise<RenewalReport> {
    return this.#batch.renew({ ...waiter, slackMs: this.#slackFor(waiter) });
  }

  /** A waiter behind one that is being watched needs no call until that one's returns. */
  #slackFor({ lane, joinedAfter, slackMs }: Waiter): number {
    let leastMs = this.#gapMs;
    for (const watched of this.#batch.inFlight()) {
      if (watched.lane === lane && watched.joinedBefore <= joinedAfter) return slackMs;
      leastMs = Math.max(leastMs, gapMs.besideAnother);
    }
    return leastMs;
  }
}
