import type { HeldBy } from '../../../shared/api/fields.ts';
import type { LeaseRequest } from '../../../shared/api/lease-routes.ts';
import type { KeptJob } from '../../../shared/api/sync-routes.ts';
import { formatLeaseId, leaseRefOf } from '../../../shared/jobs/lease-id.ts';
import { costOf } from '../../../shared/routing/route-query.ts';
import type { ErrorCode, LeaseLostError } from '../errors.ts';
import type { Annotation, Ending, Lease, LeaseOptions } from '../leases/lease.ts';
import { lossOf, tellOfLoss } from '../leases/loss.ts';
import type { Route } from './router.ts';
import type { Slot } from './slots.ts';

/** What a query needs of the keeper that runs it. */
export interface QueryHost {
  now(): number;
  newJobId(query: KeptQuery): string;
  memoryLimitOf(query: KeptQuery): number | null;
  /** Looks at the clock, in case a timer is late. */
  check(query: KeptQuery): void;
  annotated(query: KeptQuery): void;
  release(query: KeptQuery, ending: Ending): void;
}

export type EndCode = NonNullable<KeptJob['ending']>['code'];

/** A query that waits in a local line or runs on a kept slot. Times are on the gateway's clock. */
export class KeptQuery {
  state: 'waiting' | 'running' | 'ended' = 'waiting';
  startedAt: number | undefined;
  /** The line that it waits in. */
  line: { left(query: KeptQuery): void } | undefined;
  /** Absent while it waits, and if it went ahead with no slot. */
  slot: Slot | undefined;
  /** Whether Sluice has had the chance to give it a slot, so that it really waits for one. */
  isPlaced = false;
  /** The reason that `onQueued` last heard. */
  toldReason: string | undefined;
  /** The main one, of the limits that have held it. */
  heldBy: HeldBy | undefined;
  hasRecord = false;
  annotation: Annotation | undefined;
  loss: LeaseLostError | undefined;
  ending: { at: number; code: EndCode; outcome?: Ending['outcome']; error?: unknown } | undefined;
  stopListening: (() => void) | undefined;
  readonly admitted: Promise<Lease>;
  /** Settles `admitted`. */
  admit!: (lease: Lease | Promise<Lease>) => void;
  refuse!: (error: unknown) => void;
  #jobId: string | undefined;
  #work: AbortController | undefined;

  constructor(
    readonly host: QueryHost,
    public request: LeaseRequest,
    public options: LeaseOptions,
    public route: Route,
    readonly arrivedAt: number,
  ) {
    this.admitted = new Promise((resolve, reject) => {
      this.admit = resolve;
      this.refuse = reject;
    });
  }

  /** Most queries never need an id, so it is made when it is first asked for. */
  get jobId(): string {
    this.#jobId ??= this.host.newJobId(this);
    return this.#jobId;
  }

  get leaseId(): string {
    return formatLeaseId(leaseRefOf({ jobId: this.jobId, user: this.route.user }, 0, this.route));
  }

  get work(): AbortController {
    this.#work ??= new AbortController();
    return this.#work;
  }

  get queueTimeoutMs(): number {
    const ownMs = (this.request.queueTimeoutSeconds ?? Infinity) * 1000;
    return Math.min(this.route.queueTimeoutMs, ownMs);
  }

  start(slot: Slot | undefined, now: number): void {
    this.state = 'running';
    this.startedAt = now;
    this.slot = slot;
    this.admit(new KeptLease(this));
  }

  /** An ended query may be remembered, so it lets go of its caller's callbacks and of its plan. */
  end(ending: KeptQuery['ending']): void {
    this.state = 'ended';
    this.ending = ending;
    this.stopListening?.();
    this.stopListening = undefined;
    this.options = {};
    const { request } = this;
    if (request.plan) this.request = { ...request, plan: undefined, cost: costOf(request) };
  }

  /** Tells the work that it must stop. */
  lose(code: ErrorCode, detail: string, cause?: unknown): void {
    if (this.loss) return;
    this.loss = lossOf(code, detail, cause);
    tellOfLoss(this.loss, this.work, this.options);
  }
}

const released = Promise.resolve(true);

/** What the work sees of its query. */
class KeptLease implements Lease {
  readonly attempt = 0;
  readonly queue: string | undefined;
  readonly rule: string | undefined;
  readonly memoryLimitBytes: number | null;
  readonly #query: KeptQuery;

  constructor(query: KeptQuery) {
    this.#query = query;
    this.queue = query.slot && query.route.queue;
    this.rule = query.slot && query.route.rule;
    this.memoryLimitBytes = query.host.memoryLimitOf(query);
  }

  get jobId(): string {
    return this.#query.jobId;
  }

  get leaseId(): string | undefined {
    return this.queue && this.#query.leaseId;
  }

  get signal(): AbortSignal {
    this.#query.host.check(this.#query);
    return this.#query.work.signal;
  }

  readonly expiresInMs = () =>
    Math.max(0, (this.#query.slot?.expiresAt ?? 0) - this.#query.host.now());

  readonly annotate = (annotation: Annotation) => {
    this.#query.annotation = { ...this.#query.annotation, ...annotation };
    if (annotation.externalId !== undefined) this.#query.host.annotated(this.#query);
  };

  readonly release = (ending: Ending = {}) => {
    if (this.#query.state === 'running') this.#query.host.release(this.#query, ending);
    return released;
  };
}
