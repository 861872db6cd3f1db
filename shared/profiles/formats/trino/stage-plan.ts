import type { JsonObject } from '../../json/exact-json.ts';
import { embeddedIn, numberOf, objectOf, objectsOf, textOf, textsOf } from '../../json/fields.ts';
import { addOperator, type Operator, type Query } from '../../model/query.ts';

/** The fields in which a node of `plan.root` holds its inputs. */
const inputFields = [
  'source',
  'sources',
  'left',
  'right',
  'filteringSource',
  'probeSource',
  'indexSource',
];
/** These make their rows in memory, so a scan of theirs waits for nothing but a core. */
const inMemory = /^(?:memory|tpch|tpcds|faker|blackhole)$/;

/**
 * One stage's part of the tree, as `EXPLAIN` shows it. There a scan, its filter and its projection are
 * one node, and Trino may report its work under the id of any of the three.
 */
export class StagePlan {
  /** By the id of each plan node that it stands for. */
  readonly operators = new Map<string, Operator>();
  readonly scansInMemory = new Set<Operator>();
  /** These are also blocked while they wait for a join's other side. */
  readonly scansWithDynamicFilters = new Set<Operator>();
  readonly #query: Query;
  readonly #phase: number;
  readonly #readers: Map<string, Operator>;
  readonly #estimates: JsonObject;

  /** `readers` has the operator that reads each stage's output, and gains those of this stage. */
  constructor(query: Query, stage: JsonObject, phase: number, readers: Map<string, Operator>) {
    this.#query = query;
    this.#phase = phase;
    this.#readers = readers;
    const plan = objectOf(stage.plan);
    this.#estimates = objectOf(objectOf(plan.statsAndCosts).stats);
    const shown = objectOf(embeddedIn(plan.jsonRepresentation));
    if (shown.name !== undefined) this.#add(shown, readers.get(textOf(plan.id) ?? `${phase}`));
    this.#addHiddenIds(objectOf(plan.root), undefined);
    for (const [id, table] of Object.entries(objectOf(stage.tables)))
      this.#nameTable(id, objectOf(table));
  }

  /** The operator of a summary. Without a plan, each feeds the next in its pipeline. */
  operatorOf(summary: JsonObject, next: Operator | undefined): Operator {
    const id =
      textOf(summary.planNodeId) ??
      `${numberOf(summary.pipelineId)}.${numberOf(summary.operatorId)}`;
    const name = textOf(summary.operatorType) ?? 'Operator';
    const operator =
      this.operators.get(id) ??
      addOperator(this.#query, { phase: this.#phase, name, role: roleOf(name), parent: next });
    this.operators.set(id, operator);
    return operator;
  }

  #add(node: JsonObject, parent: Operator | undefined): void {
    const [id, name] = [textOf(node.id) ?? '', textOf(node.name) ?? 'Node'];
    const { table, ...descriptor } = objectOf(node.descriptor);
    const said = Object.entries(descriptor).filter(([, value]) => textOf(value) && value !== '[]');
    const role = roleOf(name);
    const operator = addOperator(this.#query, {
      phase: this.#phase,
      name,
      role,
      parent,
      table: role === 'scan' ? (textOf(table) ?? prestoTable(textOf(node.identifier))) : undefined,
      detail: textOf(node.identifier) ?? said.map(([key, value]) => `${key} = ${value}`).join(', '),
      // An exchange counts a broadcast row once for each node that gets it.
      estimatedRows: /Exchange|Remote/.test(name)
        ? undefined
        : numberOf(objectOf(this.#estimates[id]).outputRowCount),
    });
    this.operators.set(id, operator);
    if (/dynamicFilter/.test(operator.detail ?? '')) this.scansWithDynamicFilters.add(operator);
    const sources = textsOf(descriptor.sourceFragmentIds ?? node.remoteSources).join();
    for (const [fragment] of sources.matchAll(/\d+/g)) this.#readers.set(fragment, operator);
    for (const child of objectsOf(node.children)) this.#add(child, operator);
  }

  #addHiddenIds(node: JsonObject, above: Operator | undefined): void {
    const id = textOf(node.id) ?? '';
    const operator = this.operators.get(id) ?? above;
    if (operator) this.operators.set(id, operator);
    const inputs = objectsOf(inputFields.flatMap((field) => node[field]));
    for (const input of inputs) this.#addHiddenIds(input, operator);
  }

  #nameTable(id: string, { tableName, connectorName }: JsonObject): void {
    const scan = this.operators.get(id);
    if (!scan) return;
    scan.table = textOf(tableName)?.slice(0, 256) ?? scan.table;
    if (inMemory.test(textOf(connectorName) ?? '')) this.scansInMemory.add(scan);
  }
}

function roleOf(name: string): Operator['role'] {
  if (/^CrossJoin|^NestedLoopJoin/.test(name)) return 'loop-join';
  if (/Join/.test(name)) return 'join';
  return /Scan/.test(name) ? 'scan' : undefined;
}

/** Presto has a table's name only inside the text of its connector's handle. */
function prestoTable(identifier = ''): string | undefined {
  return /schemaName=(\w+), tableName=(\w+)/.exec(identifier)?.slice(1).join('.');
}
