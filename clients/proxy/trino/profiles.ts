import type { Log } from '../../../shared/core/telemetry.ts';
import { messageOf } from '../../sdk/errors.ts';
import { CallLimit } from '../../sdk/leases/call-limit.ts';
import type { AttemptId } from '../../sdk/node/profiles.ts';
import type { Sluice } from '../../sdk/sluice.ts';
import { now } from '../../sdk/timing.ts';
import type { EngineQuery, Outcome } from './engine-query.ts';

/** A query that runs for this long has a job record, even on a kept slot. */
const slowMs = 1000;
/** A client that retries a broken query in a loop must not run up the bill. */
const quickFailuresPerMinute = 60;
const maxPending = 200;
const finalInfoMs = 10_000;

/** Stores Trino's `QueryInfo` for each slow or failed query, after its slot is free. */
export class Profiles {
  readonly #sluice: Sluice;
  readonly #log: Log;
  readonly #uploads = new CallLimit(4);
  #pending = 0;
  #quickFailures = { minute: 0, count: 0 };

  constructor(sluice: Sluice, log: Log) {
    this.#sluice = sluice;
    this.#log = log;
  }

  get isIdle(): boolean {
    return this.#pending === 0;
  }

  save(
    job: AttemptId & { user?: string },
    query: EngineQuery,
    { error }: Outcome,
    runMs: number,
  ): void {
    if (!query.isDispatched) return;
    // The profile also tells the job of an id that has changed during a long wait.
    const isSlow = runMs >= slowMs || query.isRenamed;
    if (!isSlow && !(error && this.#hasRoomForFailure())) return;
    const warn = (cause: unknown) => {
      const fields = { jobId: job.jobId, externalId: query.id, cause: messageOf(cause) };
      this.#log.warn('A query has no profile.', fields);
    };
    if (this.#pending >= maxPending) return void warn(`${maxPending} others wait to be stored.`);
    this.#pending++;
    this.#uploads
      .run(async () => {
        const profile = (await query.outcomeWithin(finalInfoMs))?.info;
        if (!profile) throw new Error('Trino does not show it.');
        await this.#sluice.uploadProfile({ ...job, externalId: query.id, profile });
      })
      .catch(warn)
      .finally(() => this.#pending--);
  }

  #hasRoomForFailure(): boolean {
    const minute = Math.floor(now() / 60_000);
    if (minute !== this.#quickFailures.minute) this.#quickFailures = { minute, count: 0 };
    return this.#quickFailures.count++ < quickFailuresPerMinute;
  }
}
