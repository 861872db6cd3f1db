import { condition, expr } from '../platform/expression.ts';
import type { Key, StoredItem, Table } from '../platform/table.ts';
import { configSchema } from './config.ts';
import { packConfig } from './packed-config.ts';
import { readDocument, type StoredDocument, wholeDocument } from './stored-document.ts';

/** The configuration in force, with what admins have done to it besides editing it. */
export interface ConfigState extends ConfigVersion {
  /** Rises with every change, a pause included. Gates follow this. */
  revision: number;
  /** Whether the deployment owns the document, so that the API may not replace it. */
  managed: boolean;
  /** A digest of the document that a server was last started or deployed with. */
  adopted?: string;
  pauses: Pause[];
}

/** A queue has one for each admin who has paused it. */
export interface Pause {
  queue: string;
  by: string;
  /** Absent if an earlier release made it. */
  at?: number;
  reason?: string;
  /** Set on a pause that Sluice makes for itself, so that a crash cannot leave it for ever. */
  until?: number;
}

export interface ConfigVersion extends StoredDocument {
  /** Rises only when the document changes. 0 stands for the defaults. */
  version: number;
  author: string;
  savedAt: number;
  /** The bytes that `config` was read from. They are written back as they are, so nothing is lost. */
  document?: Uint8Array;
}

/** The document is gzipped JSON: every server reads it every few seconds, and pays by the size. */
type Stored<State> = StoredItem & Omit<State, keyof StoredDocument> & { document: Uint8Array };
type CurrentItem = Stored<ConfigState> & { writeId: string };

const currentKey: Key = { pk: 'config', sk: 'current' };
const versionKey = (version: number): Key => ({
  pk: 'config#versions',
  sk: String(version).padStart(10, '0'),
});

const defaults = (): ConfigState => ({
  revision: 0,
  version: 0,
  config: configSchema.parse({}),
  author: 'defaults',
  savedAt: 0,
  managed: false,
  pauses: [],
});

export class ConfigStore {
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
  }

  /** The state in force. If that is still `known`, it is returned without parsing it again. */
  async read(known?: ConfigState): Promise<ConfigState> {
    const item = await this.#table.get<CurrentItem>(currentKey);
    if (known && known.revision === (item?.revision ?? 0)) return known;
    if (!item) return defaults();
    // What a later release has added to the item stays in the state, and so in its next revision.
    const { pk, sk, format, writeId, ...state } = item;
    return { ...state, ...readDocument(item.document) };
  }

  /** Replaces `previous` by `next`, or says that someone else got there first. */
  async replace(previous: ConfigState, next: ConfigState, writeId: string): Promise<boolean> {
    // The outgoing version is filed first, so the history has no gap and holds no losing write.
    if (next.version !== previous.version) {
      const { version, config, document, author, savedAt } = previous;
      const outgoing = { version, config, document, author, savedAt };
      await this.#table.put(toItem(versionKey(version), outgoing));
    }
    const isNextOrRepeat = expr`(attribute_not_exists(#pk) OR #revision = ${previous.revision} OR #writeId = ${writeId})`;
    const document = next.config === previous.config ? previous.document : undefined;
    const item = { ...toItem(currentKey, { ...next, document }), writeId };
    return this.#table.put(item, condition('config.replace', { isNextOrRepeat }));
  }

  /** Versions, newest first, from `newest` or else from the one in force. */
  async versions(limit: number, newest = Infinity): Promise<ConfigVersion[]> {
    const current = await this.read();
    if (newest < current.version) return this.#replaced(newest, limit);
    return [current, ...(await this.#replaced(current.version - 1, limit - 1))];
  }

  async #replaced(newest: number, limit: number): Promise<ConfigVersion[]> {
    if (newest < 0 || limit < 1) return [];
    const { items } = await this.#table.query<Stored<ConfigVersion>>({
      partition: versionKey(0).pk,
      range: { from: versionKey(0).sk, to: versionKey(newest).sk },
      descending: true,
      limit,
    });
    return items.map((item) => ({ ...item, ...readDocument(item.document) }));
  }
}

function toItem<State extends ConfigVersion>(key: Key, state: State): Stored<State> {
  const { config, later, ...rest } = state;
  return {
    ...key,
    format: 1,
    ...rest,
    document: state.document ?? packConfig(wholeDocument(state)),
  };
}
