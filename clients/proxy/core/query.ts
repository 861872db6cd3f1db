import type { QueuedLease } from '../../../shared/api/lease-routes.ts';
import type { Shape } from '../../../shared/masking/shape.ts';
import type { Lease } from '../../sdk/leases/lease.ts';
import type { Stop } from './stop.ts';

/** What an adapter knows of a query. Texts may be of any length: they are cut to Sluice's limits. */
export interface Query {
  /** Someone whom the engine has accepted. */
  user: string;
  sql: string;
  shape: Shape;
  source?: string;
  tags?: string[];
  /** The kind of statement, such as `SELECT`. */
  queryType?: string;
  /** What rules see as `engine`. */
  engine?: string;
  /** The planner's cost, if the adapter has asked for it. */
  cost?: number;
  /** How long its client says that it will run. It can raise the prediction, and not lower it. */
  declaredMs?: number;
  /** The engine's own id for it. */
  externalId?: string;
}

/** How an adapter runs one query in its engine. */
export interface Execution {
  /**
   * Sends the query, and settles only when the engine has stopped it, since that frees the slot.
   * It fails with the engine's error, or with a `Stop` if its client canceled it in the engine.
   * There is no lease for a query that runs past the limits.
   */
  run(lease: Lease | undefined): Promise<void>;
  /** Asks the engine to stop. It is called again, a little after it settles, until `run` settles. */
  cancel(stop: Stop): Promise<void>;
  /** Hears of the query's place while it waits, so that its client can be told. */
  onQueued?(place: QueuedLease): void;
}

/** How a query ended. */
export type Ending =
  /** The adapter must give its client an error, since the engine never saw the query. */
  | { ran: false; stop: Stop }
  /** With a `stop`, the engine was asked to cancel it. */
  | { ran: true; stop?: Stop };
