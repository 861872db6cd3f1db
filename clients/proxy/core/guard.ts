import { cutText } from '../../../shared/core/cut-text.ts';
import type { Log } from '../../../shared/core/telemetry.ts';
import { messageOf } from '../../sdk/errors.ts';
import type { LeaseOptions } from '../../sdk/leases/lease.ts';
import type { Sluice } from '../../sdk/sluice.ts';
import type { Groups } from './groups.ts';
import { GuardedQuery } from './guarded-query.ts';
import type { ProxyMetrics } from './metrics.ts';
import { Predictor } from './predictor.ts';
import type { Execution, Query } from './query.ts';
import type { Stop } from './stop.ts';

export interface GuardOptions {
  sluice: Sluice;
  groups: Pick<Groups, 'of'>;
  metrics: ProxyMetrics;
  log: Log;
  whenUnavailable: 'run' | 'refuse';
}

/** How long slots outlive a proxy that is killed. A revocation is heard within half of it. */
export const ttlSeconds = 10;
const maxSqlLength = 100_000;

/** Takes each query of a proxy from its arrival to its end: predicts, admits, cancels and records. */
export class Guard {
  readonly options: GuardOptions;
  readonly predictor = new Predictor();
  /** Each query is here from its arrival until its slot, or its place in line, has been given up. */
  readonly open = new Set<GuardedQuery>();
  /** Whether Sluice is unreachable. */
  isCutOff = false;
  #closedBy: Stop | undefined;

  constructor(options: GuardOptions) {
    const { metrics } = options;
    this.options = options;
    const count = (state: string) => [...this.open].filter((query) => query.state === state).length;
    metrics.gauge('running', 'Queries in the engine.', () => count('running'));
    metrics.gauge('waiting', 'Queries that wait for a slot.', () => count('waiting'));
    metrics.gauge('sluice_unreachable', '1 during an outage.', () => Number(this.isCutOff));
  }

  /** Runs the query once it has a slot. Nothing of `execution` is called before this returns. */
  submit(query: Query, execution: Execution): GuardedQuery {
    const guarded = new GuardedQuery(this, query, execution);
    if (this.#closedBy) guarded.stop(this.#closedBy);
    return guarded;
  }

  /** What Sluice is asked for a query. */
  requestFor(query: Query, now: number): LeaseOptions {
    const { user, sql, shape, source, tags, engine, declaredMs } = query;
    const predictedMs = this.predictor.expectedMs(shape.id, now);
    const expectedMs = declaredMs ? Math.max(declaredMs, predictedMs ?? 0) : predictedMs;
    return {
      user: user.toWellFormed(),
      groups: this.options.groups.of(user),
      sql: cutText(sql, maxSqlLength),
      source: source && fitted(source),
      tags: tags?.slice(0, 32).map(fitted),
      queryType: query.queryType,
      engine: engine && fitted(engine),
      externalId: query.externalId,
      cost: query.cost,
      expectedSeconds: expectedMs && Math.round(expectedMs * 1000) / 1e6,
      ttlSeconds,
      whenLost: this.options.whenUnavailable === 'run' ? 'continue' : 'abort',
    };
  }

  /** Hears that Sluice has become unreachable, or, with no error, that it is back. */
  noteOutage(error: unknown): void {
    const { log, whenUnavailable } = this.options;
    this.isCutOff = error !== undefined;
    const effect = whenUnavailable === 'run' ? 'go on, on the slots last held' : 'are refused';
    if (!this.isCutOff) log.info('Sluice can be reached again.', {});
    else log.warn(`Sluice cannot be reached. Queries ${effect}.`, { cause: messageOf(error) });
  }

  /** Stops every query, now and later. It resolves when the engine has stopped those that ran. */
  async stopAll(stop: Stop): Promise<void> {
    this.#closedBy = stop;
    for (const query of this.open) query.stop(stop);
    await Promise.all([...this.open].map((query) => query.released));
  }
}

const fitted = (text: string) => text.slice(0, 256).toWellFormed();
