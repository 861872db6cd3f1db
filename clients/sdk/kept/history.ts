import {
  type KeptJobInput,
  maxJobsInSync,
  maxOpenJobs,
  type SyncInput,
  stintMs,
} from '../../../shared/api/sync-routes.ts';
import { stateAfter } from '../../../shared/jobs/job.ts';
import { costOf } from '../../../shared/routing/route-query.ts';
import { hasCode, messageOf, recordable } from '../errors.ts';
import { LogBatcher } from '../query-log/log-batcher.ts';
import type { KeptQuery } from './kept-query.ts';
import type { Link } from './link.ts';
import { Repeater } from './repeater.ts';
import type { Surroundings } from './surroundings.ts';

/** A record costs as much as a thousand lines of the log, so a gateway makes only so many. */
const recordsPerSecond = 5;
const maxRecordsSaved = 50;
const maxNamed = 2000;
/** Of the SQL of all those queries. At two bytes each, that is 16 MB. */
const maxNamedSqlLength = 8_000_000;
const maxUnsent = 2 * maxOpenJobs;
/** Of SQL in one call. At three bytes each, that is still inside the limit on a body. */
const maxSqlLength = 1_000_000;

/** Logs every query of a gateway, and keeps job records for those that matter. */
export class History {
  /** The queries that have a record and have not ended, by job id. */
  readonly open = new Map<string, KeptQuery>();
  readonly #world: Surroundings;
  readonly #link: Link;
  readonly #log: LogBatcher;
  readonly #calls: Repeater;
  /** Those whose records are behind. */
  readonly #unsent = new Set<KeptQuery>();
  readonly #stored = new WeakSet<KeptQuery>();
  /** The latest queries to be given a job id, by that id. */
  readonly #named = new Map<string, KeptQuery>();
  #namedSqlLength = 0;
  #budget = maxRecordsSaved;
  #budgetAt = 0;
  #sentAt = -Infinity;
  #isFlushing = false;

  constructor(world: Surroundings, link: Link) {
    this.#world = world;
    this.#link = link;
    const clock = { now: () => link.toSluiceTime(world.clock.now()) };
    this.#log = new LogBatcher({ clock, newId: world.newId, warn: world.warn });
    this.#calls = new Repeater(
      world.clock,
      () => this.#dueAt(),
      () => this.#send(),
    );
  }

  /** Gives records to the oldest of these queries that have waited or run for a stint, and names their slots. */
  review(queries: KeptQuery[], now: number): void {
    for (const query of queries) if (hasLongRun(query, now)) this.changed(query);
    const due = queries.filter((query) => !query.hasRecord && now - query.arrivedAt >= stintMs);
    for (const query of due.sort((a, b) => a.arrivedAt - b.arrivedAt)) {
      if (this.open.size >= maxOpenJobs || !this.#spend(now, 0)) break;
      this.#record(query);
    }
  }

  /** Makes a query's job id, and remembers it for a while, in case a profile comes for it. */
  name(query: KeptQuery): string {
    const jobId = this.#world.newId();
    if (this.#named.size >= maxNamed || this.#namedSqlLength >= maxNamedSqlLength) {
      this.#forgetOldest();
    }
    this.#named.set(jobId, query);
    this.#namedSqlLength += query.request.sql?.length ?? 0;
    return jobId;
  }

  #forgetOldest(): void {
    for (const [jobId, { request }] of this.#named) {
      if (this.#named.size <= maxNamed / 2 && this.#namedSqlLength <= maxNamedSqlLength / 2) return;
      this.#named.delete(jobId);
      this.#namedSqlLength -= request.sql?.length ?? 0;
    }
  }

  /** Gives a query that has a profile a record, whatever the budget. Returns its user. */
  recordProfiled(jobId: string): string | undefined {
    const query = this.open.get(jobId) ?? this.#named.get(jobId);
    const hasRoom = this.open.size < maxOpenJobs && this.#unsent.size < maxUnsent;
    if (query && !query.hasRecord && hasRoom) this.#record(query);
    return query?.route.user;
  }

  #record(query: KeptQuery): void {
    query.hasRecord = true;
    if (query.state !== 'ended') this.open.set(query.jobId, query);
    this.changed(query);
  }

  /** Has a query's record sent again, if it has one. With `isWhole` that includes its request. */
  changed(query: KeptQuery, isWhole = false): void {
    if (!query.hasRecord) return;
    if (isWhole) this.#stored.delete(query);
    this.#unsent.add(query);
    this.#calls.wake();
  }

  /** Failures and refusals may use only half of the budget, so that a storm of them hides no slow query. */
  ended(query: KeptQuery, ending: NonNullable<KeptQuery['ending']>): void {
    const { request, route, arrivedAt, startedAt } = query;
    const { at, code, outcome } = ending;
    const isUnrun = startedAt === undefined && code === 'released';
    const state = outcome ?? (isUnrun ? 'canceled' : stateAfter[code]);
    const isSlow = at - arrivedAt >= stintMs;
    if (!query.hasRecord && (isSlow || state !== 'completed')) {
      query.hasRecord = this.#spend(at, isSlow ? 0 : maxRecordsSaved / 2);
    }
    if (query.hasRecord) this.open.delete(query.jobId);
    this.changed(query);
    const wasEmpty = this.#log.dueAt === Infinity;
    this.#log.add({
      user: route.user,
      queue: route.queue || undefined,
      state: state === 'queued' || state === 'running' ? 'completed' : state,
      direct: request.queue === undefined ? undefined : true,
      workloadClass: request.workloadClass,
      queryType: request.queryType,
      source: request.source,
      tag: request.tag,
      tags: request.tags,
      label: request.label,
      engine: request.engine,
      sql: request.sql,
      shape: query.annotation?.shape,
      cost: costOf(request),
      expectedSeconds: request.expectedSeconds,
      memoryBytes: request.memoryBytes,
      waitMs: (startedAt ?? at) - arrivedAt,
      runMs: startedAt === undefined ? undefined : at - startedAt,
      jobId: query.hasRecord ? query.jobId : undefined,
    });
    if (wasEmpty || this.#log.dueAt === 0) this.#calls.wake();
  }

  /** Sends all that waits to be sent. It resolves once that is done, or has failed for too long. */
  flush(): Promise<void> {
    this.#isFlushing = true;
    return this.#calls.drain(this.#world.retryForMs);
  }

  stop(): void {
    this.#calls.stop();
  }

  get isEmpty(): boolean {
    return this.#unsent.size === 0 && this.#log.dueAt === Infinity;
  }

  #spend(now: number, reserve: number): boolean {
    const earned = ((now - this.#budgetAt) * recordsPerSecond) / 1000;
    this.#budget = Math.min(this.#budget + Math.max(earned, 0), maxRecordsSaved);
    this.#budgetAt = now;
    if (this.#budget < reserve + 1 || this.#unsent.size >= maxUnsent) return false;
    this.#budget--;
    return true;
  }

  #dueAt(): number {
    this.#isFlushing &&= !this.isEmpty;
    if (this.#isFlushing) return this.#sentAt + this.#link.minGapMs;
    const isBehind = this.#unsent.size >= maxJobsInSync;
    const jobsAt = this.#unsent.size > 0 ? this.#sentAt + (isBehind ? 0 : stintMs) : Infinity;
    const logAt = this.#log.dueAt - this.#link.toSluiceTime(0);
    return Math.max(Math.min(jobsAt, logAt), this.#sentAt + 3 * this.#link.minGapMs);
  }

  async #send(): Promise<void> {
    this.#sentAt = this.#world.clock.now();
    const log = this.#log.take({ flush: this.#isFlushing });
    if (!log) return this.#sendJobs();
    await this.#deliver({ log });
    this.#log.acknowledge(log);
  }

  async #sendJobs(): Promise<void> {
    const queries: KeptQuery[] = [];
    let sqlLength = 0;
    for (const query of this.#unsent) {
      sqlLength += Math.min(query.request.sql?.length ?? 0, maxSqlLength);
      if (queries.length === maxJobsInSync || sqlLength > maxSqlLength) break;
      queries.push(query);
      this.#unsent.delete(query);
    }
    if (queries.length === 0) return;
    const jobs = queries.map((query) => this.#jobOf(query));
    for (const query of queries) this.#stored.add(query);
    try {
      await this.#deliver({ jobs });
    } catch (error) {
      for (const query of queries) this.changed(query, true);
      throw error;
    }
  }

  /** A part that Sluice will never accept is dropped, so that it does not hold up the rest. */
  async #deliver(part: Pick<SyncInput, 'jobs' | 'log'>): Promise<void> {
    await this.#link.call(part).catch((error) => {
      if (!hasCode(error, 'invalid-request', 'too-large')) throw error;
      this.#world.warn(`Sluice refused a part of this gateway's history. ${messageOf(error)}`);
    });
  }

  #jobOf(query: KeptQuery): KeptJobInput {
    const { request, route, slot, startedAt, ending, annotation } = query;
    const { toSluiceTime } = this.#link;
    const isStored = this.#stored.has(query);
    const isOnSlot = slot !== undefined && hasLongRun(query, this.#world.clock.now());
    // An admin may free by force the slot that a record names, and no other query must be on it then.
    if (isOnSlot) Object.assign(slot, { isSpent: true, isNamed: true });
    return {
      jobId: query.jobId,
      request: {
        ...request,
        plan: undefined,
        cost: costOf(request),
        sql: isStored ? undefined : request.sql?.slice(0, maxSqlLength),
        externalId: request.externalId ?? annotation?.externalId?.slice(0, 256).toWellFormed(),
      },
      queue: route.queue,
      rule: route.rule,
      priority: route.priority,
      createdAt: toSluiceTime(query.arrivedAt),
      grantedAt: startedAt === undefined ? undefined : toSluiceTime(startedAt),
      heldBy: query.heldBy,
      slot: isOnSlot ? slot.number : undefined,
      ending: ending && {
        ...ending,
        at: toSluiceTime(ending.at),
        error: ending.error === undefined ? undefined : recordable(ending.error),
      },
      isStored,
    };
  }
}

const hasLongRun = ({ state, startedAt = Infinity }: KeptQuery, now: number) =>
  state === 'running' && now - startedAt >= stintMs;
