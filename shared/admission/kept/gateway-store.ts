import type { ClassLoad } from '../../api/sync-routes.ts';
import { mapLimited } from '../../core/map-limited.ts';
import { SharedRuns } from '../../core/shared-runs.ts';
import { condition, expr } from '../../platform/expression.ts';
import { type Key, pages, type StoredItem, type Table } from '../../platform/table.ts';
import { hasLapsed } from '../gate/gate.ts';

/** What a gateway last said of itself. It informs others, and never decides who holds a slot. */
export interface GatewayReport {
  gateway: string;
  holder: string;
  /** The number of the call that made it. */
  call: number;
  at: number;
  expiresAt: number;
  classes: ReportedClass[];
  /** Its jobs that someone else has ended, until it has heard of that. */
  stopped?: Set<string>;
}

export interface ReportedClass extends ClassLoad {
  /** How many slots it had. */
  slots: number;
  asks: number;
}

type GatewayItem = StoredItem & Omit<GatewayReport, 'gateway'>;

/** For this long, a lapsed report still stops a late call from putting an older one in its place. */
const keptLapsedMs = 30_000;

const partition = 'gateways';
const keyOf = (gateway: string): Key => ({ pk: partition, sk: gateway });

/** One item for each gateway that keeps slots, all in one partition, so that one query reads them. */
export class GatewayStore {
  readonly #table: Table;

  readonly #reads = new SharedRuns(() => this.#readAll());

  constructor(table: Table) {
    this.#table = table;
  }

  /** One read answers for all of this process's callers. */
  async live(now: number): Promise<GatewayReport[]> {
    return (await this.#reads.run(partition)).filter((report) => !hasLapsed(report, now));
  }

  async deleteLapsed(now: number): Promise<void> {
    const lapsed = (await this.#readAll()).filter((report) =>
      hasLapsed(report, now - keptLapsedMs),
    );
    await mapLimited(lapsed, 16, ({ gateway, call }) => {
      const when = condition('gateway.delete', { notRenewed: expr`#call = ${call}` });
      return this.#table.delete(keyOf(gateway), when);
    });
  }

  async #readAll(): Promise<GatewayReport[]> {
    const reports: GatewayReport[] = [];
    for await (const items of pages<GatewayItem>(this.#table, { partition })) {
      reports.push(...items.map((item) => ({ ...item, gateway: item.sk })));
    }
    return reports;
  }

  /** Stores a report unless a later one is there, and says whether it did. */
  async report(report: GatewayReport, heard: string[]): Promise<boolean> {
    const { gateway, holder, call, at, expiresAt, classes } = report;
    const set = [
      expr`#format = ${1}`,
      expr`#holder = ${holder}`,
      expr`#call = ${call}`,
      expr`#at = ${at}`,
      expr`#expiresAt = ${expiresAt}`,
      expr`#classes = ${classes}`,
    ];
    const changes = { set, delete: heard.length > 0 ? [expr`#stopped ${new Set(heard)}`] : [] };
    const isLater = expr`(attribute_not_exists(#pk) OR #call < ${call})`;
    const when = condition('gateway.report', { isLater });
    return (await this.#table.update(keyOf(gateway), changes, when)) !== undefined;
  }

  /** Leaves word that one of a gateway's jobs has ended, for its next call. */
  async flagStopped(gateway: string, jobId: string): Promise<void> {
    const when = condition('gateway.flag', { exists: expr`attribute_exists(#pk)` });
    await this.#table.update(keyOf(gateway), { add: [expr`#stopped ${new Set([jobId])}`] }, when);
  }
}
