import type { Job } from '../../jobs/job.ts';
import { belongingItem, belongingsOf } from '../../jobs/job-item.ts';
import { expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import type { Settings } from '../../platform/settings.ts';
import {
  afterAll,
  pages,
  type Query,
  type StoredItem,
  type Table,
  withPrefix,
} from '../../platform/table.ts';

/** The table's list of what the bucket holds for one attempt. */
interface Manifest {
  /** In the order of their names. */
  parts: PartEntry[];
  receipts: ReceiptEntry[];
  merged?: MergedEntry;
}

export interface StoredJson {
  key: string;
  /** Before gzip. */
  bytes: number;
  credentialsMasked: number;
}

export interface PartEntry extends StoredJson {
  kind: 'part';
  name: string;
  /** Of two reports of a part, the one whose rank sorts later counts. */
  rank: string;
  /** The id of the query that prepared this one. */
  preparedBy?: string;
  /** The engine's own file, if the part was written from one in Dremio's layout. */
  original?: StoredJson;
}

export interface LogEntry extends StoredJson {
  kind: 'log';
  name: string;
}

/** The cached result of merging the parts. */
export interface MergedEntry {
  kind: 'merged';
  name: 'profile';
  key: string;
  previousKey?: string;
  expiresAt: number;
}

/** The reply to a call that took in an upload, for when the call is repeated. */
interface ReceiptEntry {
  kind: 'receipt';
  name: string;
  current: boolean;
  credentialsMasked: number;
}

type Entry = PartEntry | LogEntry | MergedEntry | ReceiptEntry;

const manifestFormat = 1;

/** Each entry is an item of its own, so that a report costs the same however many nodes report. */
export class ManifestStore {
  readonly #table: Table;
  readonly #settings: Settings;

  constructor(platform: Platform) {
    this.#table = platform.table;
    this.#settings = platform.settings;
  }

  async read(job: Job, attempt: number): Promise<Manifest> {
    // Logs, which may be many, sort before every other kind.
    const range = { from: `${attempt}#merged`, to: `${attempt}#${afterAll}` };
    const entries = await this.#entries<Entry>(job, range);
    return {
      parts: entries.filter((entry) => entry.kind === 'part'),
      receipts: entries.filter((entry) => entry.kind === 'receipt'),
      merged: entries.find((entry) => entry.kind === 'merged'),
    };
  }

  /** In the order of their first records. */
  logs(job: Job, attempt: number): Promise<LogEntry[]> {
    return this.#entries(job, withPrefix(`${attempt}#log#`));
  }

  /** Sets an entry, unless it is a part and one of a higher rank is there. Says whether it did. */
  put(job: Job, attempt: number, entry: Entry): Promise<boolean> {
    const sk = `${attempt}#${entry.kind}#${entry.name}`;
    const item = { ...entry, ...belongingItem(job, sk, manifestFormat, this.#settings) };
    if (entry.kind !== 'part') return this.#table.put(item);
    return this.#table.put(item, expr`(attribute_not_exists(#pk) OR #rank <= ${entry.rank})`);
  }

  async #entries<Found extends Entry>(job: Job, range: Query['range']): Promise<Found[]> {
    const query = { partition: belongingsOf(job), range };
    const entries: Found[] = [];
    for await (const items of pages<StoredItem & Found>(this.#table, query)) entries.push(...items);
    return entries;
  }
}
