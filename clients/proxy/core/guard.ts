import type { Log } from '../../../shared/core/telemetry.ts';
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

/** Takes each query of a proxy from its arrival to its end: predicts, admits, cancels and records. */
export class Guard {
  readonly options: GuardOptions;
  readonly predictor = new Predictor();
  /** Each query is here from its arrival until it has been refused, or has stopped in the engine. */
  readonly open = new Set<GuardedQuery>();
  #closedBy: Stop | undefined;

  constructor(options: GuardOptions) {
    this.options = options;
    const running = () => [...this.open].filter((query) => query.hasStarted).length;
    options.metrics.gauge('running', 'Queries in the engine.', running);
    options.metrics.gauge('waiting', 'Queries that wait.', () => this.open.size - running());
  }

  /** Runs the query once it has a slot. Nothing of `execution` is called before this returns. */
  submit(query: Query, execution: Execution): GuardedQuery {
    const guarded = new GuardedQuery(this, query, execution);
    if (this.#closedBy) guarded.stop(this.#closedBy);
    return guarded;
  }

  /** Stops every query, now and later. It resolves when the engine has stopped those that ran. */
  async stopAll(stop: Stop): Promise<void> {
    this.#closedBy = stop;
    for (const query of this.open) query.stop(stop);
    await Promise.all([...this.open].map((query) => query.ended));
  }
}
