import type { JsonObject } from '../json/exact-json.ts';
import { isObject } from '../json/exact-json.ts';
import {
  amountOf,
  instantOf,
  maxOf,
  numberOf,
  objectOf,
  objectsOf,
  sumOf,
  textOf,
  textsOf,
} from '../json/fields.ts';
import { invalid } from '../json/sent-json.ts';
import {
  addOperator,
  addThread,
  type Operator,
  type Query,
  type Spill,
  spillOf,
  type Thread,
} from '../model/query.ts';
import type { Format } from './format.ts';
import { planInText } from './postgres-text.ts';

/** What `EXPLAIN (ANALYZE, FORMAT JSON)` returns, and what `auto_explain` logs as JSON. */
export const postgres: Format = {
  name: 'postgres',
  title: "a plan of Postgres's",
  unwrap: planInText,
  recognises: (document) => explainsIn(document).some(({ Plan }) => isObject(Plan)),
  read(document) {
    const [explain = {}, ...others] = explainsIn(document);
    if (others.length > 0) throw invalid(`This holds ${others.length + 1} plans. Send one.`);
    return new PlanReader(explain).query;
  },
};

/** A client library gives the result as rows, with the plan in the column `QUERY PLAN`. */
function explainsIn(document: unknown): JsonObject[] {
  const rows = objectsOf([document].flat());
  return rows.flatMap((row) => objectsOf([row['QUERY PLAN'] ?? row].flat()));
}

/** What a node took and gave in one process, with its children. The leader is process 0. */
type Shares = Map<number, { ms: number; rows: number }>;

/** No row takes this long to lock or to change, unless another transaction holds it. */
const minLockWaitMsPerRow = 100;
const blockBytes = 8192;

class PlanReader {
  readonly query: Query;
  readonly #threads = new Map<number, Thread>();
  readonly #triggersMs: number;

  constructor(explain: JsonObject) {
    const plan = objectOf(explain.Plan);
    const planningMs = amountOf(explain['Planning Time']);
    const runMs = amountOf(
      explain['Execution Time'] ?? explain.Duration ?? plan['Actual Total Time'],
    );
    const compilingMs = amountOf(objectOf(objectOf(explain.JIT).Timing).Total);
    const endedAt = instantOf(explain['Logged At']);
    this.#triggersMs = sumOf(objectsOf(explain.Triggers), ({ Time }) => amountOf(Time));
    this.query = {
      engine: 'postgres',
      sql: textOf(explain['Query Text']),
      outcome: 'completed',
      submittedAt: endedAt && Math.round(endedAt - planningMs - runMs),
      elapsedMs: planningMs + runMs,
      planningMs: planningMs + Math.min(compilingMs, runMs),
      threads: [],
      operators: [],
    };
    this.#add(plan, undefined, 1);
  }

  /** Adds a node that so many processes may have run side by side. */
  #add(node: JsonObject, parent: Operator | undefined, processes: number): Shares {
    const operator = addOperator(this.query, { ...described(node), phase: 0, parent });
    const children = objectsOf(node.Plans);
    const launched = numberOf(node['Workers Launched']);
    const below = children.map((child) =>
      this.#add(child, operator, launched === undefined ? processes : amountOf(launched) + 1),
    );
    const shares = sharesOf(node, processes);
    const discardedRows = amountOf(node['Rows Removed by Filter']) * loopsOf(node);
    operator.outputRows = rowsOf(node);
    operator.inputRows = children.length > 0 ? inputRowsOf(node) : rowsOf(node) + discardedRows;
    if (node['Node Type'] === 'Seq Scan') operator.discardedRows = discardedRows;

    // A Gather waits for its slowest worker. Any other node waits for its children in its own process.
    const isGather = launched !== undefined;
    for (const [process, { ms, rows }] of shares) {
      const inputs = below.flatMap((each) =>
        isGather ? [...each.values()] : (each.get(process) ?? []),
      );
      const ownMs = Math.max(0, ms - (isGather ? maxOf : sumOf)(inputs, (input) => input.ms));
      const waitMs = Math.min(ownMs, this.#waitMs(node, operator, ownMs, processes));
      operator.runs.push({
        thread: this.#thread(process),
        busyMs: ownMs - waitMs,
        waitMs,
        inputRows: children.length > 0 ? sumOf(inputs, (input) => input.rows) : rows,
        outputRows: rows,
      });
    }
    const [first] = operator.runs;
    if (first) first.spill = spillIn(node);
    return shares;
  }

  #waitMs(
    node: JsonObject,
    { role, inputRows }: Operator,
    ownMs: number,
    processes: number,
  ): number {
    if (role === 'lock') {
      const lockingMs = ownMs - this.#triggersMs;
      return lockingMs >= minLockWaitMsPerRow * Math.max(1, inputRows) ? lockingMs : 0;
    }
    if (node['Node Type'] === 'Foreign Scan') return ownMs;
    const readMs =
      role === 'scan' ? own(node, 'I/O Read Time') + own(node, 'Shared I/O Read Time') : 0;
    return readMs / processes;
  }

  #thread(process: number): Thread {
    const thread =
      this.#threads.get(process) ??
      addThread(this.query, process, { phase: 0, state: 'completed' });
    this.#threads.set(process, thread);
    return thread;
  }
}

const loopsOf = (node: JsonObject) => amountOf(node['Actual Loops']);
/** Postgres gives rows and times as the mean of a node's loops. */
const rowsOf = (node: JsonObject) => amountOf(node['Actual Rows']) * loopsOf(node);
const msOf = (node: JsonObject) => amountOf(node['Actual Total Time']) * loopsOf(node);

/** A figure that Postgres gives for a node together with its children, for the node alone. */
function own(node: JsonObject, field: string): number {
  return Math.max(
    0,
    amountOf(node[field]) - sumOf(objectsOf(node.Plans), (child) => amountOf(child[field])),
  );
}

/** Workers have figures of their own only with `VERBOSE`. Without, the mean stands for each. */
function sharesOf(node: JsonObject, processes: number): Shares {
  const workers = objectsOf(node.Workers).filter((worker) => 'Actual Loops' in worker);
  const sharers = workers.length > 0 ? 1 : Math.max(1, Math.min(processes, loopsOf(node)));
  const rest = (of: typeof msOf) => Math.max(0, of(node) - sumOf(workers, of));
  const shares: Shares = new Map();
  if (loopsOf(node) > sumOf(workers, loopsOf))
    shares.set(0, { ms: rest(msOf) / sharers, rows: rest(rowsOf) });
  for (const worker of workers) {
    shares.set(amountOf(worker['Worker Number']) + 1, { ms: msOf(worker), rows: rowsOf(worker) });
  }
  return shares;
}

/** A join may read one side many times over. Each row counts once. */
function inputRowsOf(node: JsonObject): number {
  return sumOf(sidesOf(node), (side) => {
    const [stored] = storesRows(side) ? sidesOf(side) : [];
    if (stored) return Math.min(rowsOf(side), rowsOf(stored));
    const isRepeated = side['Parent Relationship'] === 'Inner' && comparesAll(node);
    return isRepeated ? amountOf(side['Actual Rows']) * loopsOf(node) : rowsOf(side);
  });
}

const storesRows = (node: JsonObject) => /^(?:Materialize|Sort)$/.test(String(node['Node Type']));

const sidesOf = (node: JsonObject) =>
  objectsOf(node.Plans).filter((child) => !/Plan$/.test(String(child['Parent Relationship'])));

/** A nested loop that looks rows up in an index does not. Nor does one that calls a function for each row. */
function comparesAll(node: JsonObject): boolean {
  const inner = sidesOf(node)[1];
  if (node['Node Type'] !== 'Nested Loop' || !inner) return false;
  const type = textOf(inner['Node Type']) ?? '';
  if (type !== 'Function Scan') return /^(?:Materialize|Seq Scan|CTE Scan)$/.test(type);
  // A function runs to its end before its first row is read. If it ran only once, later loops start at once.
  return amountOf(inner['Actual Startup Time']) < amountOf(inner['Actual Total Time']) / 10;
}

const detailFields = [
  'Hash Cond',
  'Merge Cond',
  'Join Filter',
  'Index Cond',
  'Filter',
  'Sort Key',
  'Group Key',
];

function described(node: JsonObject) {
  const name = textOf(node['Node Type']) ?? 'Node';
  return {
    name: node.Strategy === 'Hashed' ? `Hash${name}` : name,
    role: roleOf(node, name),
    table: textOf(node['Relation Name']),
    detail: detailFields.flatMap((field) => textsOf(node[field])).join(', '),
    // A merge join reads these again for each match, and their count of rows includes that.
    estimatedRows: storesRows(node)
      ? undefined
      : amountOf(node['Plan Rows']) * Math.max(1, loopsOf(node)),
  };
}

function roleOf(node: JsonObject, name: string): Operator['role'] {
  if (comparesAll(node)) return 'loop-join';
  if (/Join$|^Nested Loop$/.test(name)) return 'join';
  if (name === 'LockRows' || name === 'ModifyTable') return 'lock';
  return name.endsWith('Scan') ? 'scan' : undefined;
}

/** Without `BUFFERS` there is no count of temporary blocks, but each kind of node has a sign of its own. */
function spillIn(node: JsonObject): Spill | undefined {
  if (node['Node Type'] === 'Hash') return undefined;
  const hash = sidesOf(node).find((side) => side['Node Type'] === 'Hash');
  const batches = amountOf(hash?.['Hash Batches'] ?? node['HashAgg Batches']);
  const diskKb = sumOf([node, ...objectsOf(node.Workers)], (each) => {
    const isOnDisk = each['Sort Space Type'] === 'Disk' || each.Storage === 'Disk';
    return amountOf(
      isOnDisk ? (each['Sort Space Used'] ?? each['Maximum Storage']) : each['Disk Usage'],
    );
  });
  const blocks = own(node, 'Temp Written Blocks') + (hash ? own(hash, 'Temp Written Blocks') : 0);
  return spillOf(diskKb * 1024 || blocks * blockBytes, batches > 1 ? batches : 0);
}
