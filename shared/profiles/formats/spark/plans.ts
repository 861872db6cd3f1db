import type { JsonObject } from '../../json/exact-json.ts';
import { embeddedIn, numberOf, objectOf, objectsOf, textOf } from '../../json/fields.ts';
import { addOperator, type Operator, type Query } from '../../model/query.ts';

/** These only say how the nodes below them are run. */
const isWrapper =
  /^(?:WholeStageCodegen|InputAdapter|AdaptiveSparkPlan|ColumnarToRow|\w+QueryStage)/;

/** The plans of an application's SQL. Tasks name a node only by the ids of its metrics. */
export class Plans {
  readonly byMetric = new Map<number, { operator: Operator; countsRows: boolean }>();
  /** These read from this machine's own disk or memory. */
  readonly localScans = new Set<Operator>();
  /** The operators that were compiled as one, by their execution's id and the name of their scope. */
  readonly #byScope = new Map<string, Operator[]>();
  readonly #query: Query;

  constructor(query: Query) {
    this.#query = query;
  }

  add(execution: string, node: JsonObject, parent?: Operator, compiled?: Operator[]): void {
    const name = textOf(node.nodeName) ?? 'Node';
    const operator = isWrapper.test(name) ? undefined : this.#addNode(node, name, parent);
    if (operator) compiled?.push(operator);
    // A reused exchange repeats the plan of the one that it reuses.
    if (name === 'ReusedExchange') return;
    const opened = name.startsWith('WholeStageCodegen') ? [] : undefined;
    if (opened) this.#byScope.set(`${execution} ${name}`, opened);
    const scope = opened ?? (name === 'InputAdapter' ? undefined : compiled);
    for (const child of objectsOf(node.children))
      this.add(execution, child, operator ?? parent, scope);
  }

  /** The operators of a stage, by the scopes that its `SparkListenerStageSubmitted` lists. */
  compiledIn(submission: JsonObject): Operator[] {
    const execution = textOf(objectOf(submission.Properties)['spark.sql.execution.id']);
    return objectsOf(objectOf(submission['Stage Info'])['RDD Info']).flatMap(({ Scope }) => {
      return this.#byScope.get(`${execution} ${textOf(objectOf(embeddedIn(Scope)).name)}`) ?? [];
    });
  }

  #addNode(node: JsonObject, name: string, parent: Operator | undefined): Operator {
    const role = roleOf(name);
    const location = textOf(objectOf(node.metadata).Location) ?? '';
    // A scan's name is as in `Scan parquet shop.orders`. One of files has only their path.
    const [kind = name, table] = role === 'scan' ? name.split(/ (?=\S*\.\S*$)/) : [];
    const operator = addOperator(this.#query, {
      phase: 0,
      name: kind,
      role,
      parent,
      table: table ?? /\[([^,\]]+)/.exec(location)?.[1]?.split('/').at(-1),
      detail: textOf(node.simpleString)?.replace(name, '').trim(),
    });
    if (/\[file:/.test(location) || /^(?:Range|Local|InMemory)/.test(name))
      this.localScans.add(operator);
    for (const metric of objectsOf(node.metrics)) {
      const id = numberOf(metric.accumulatorId);
      if (id === undefined || this.byMetric.has(id)) continue;
      this.byMetric.set(id, { operator, countsRows: metric.name === 'number of output rows' });
    }
    return operator;
  }
}

function roleOf(name: string): Operator['role'] {
  if (/^(?:BroadcastNestedLoopJoin|CartesianProduct)/.test(name)) return 'loop-join';
  if (/^\w+Join\b/.test(name)) return 'join';
  return /^(?:\w*Scan|Range)\b/.test(name) ? 'scan' : undefined;
}

/** An operator that does not count its rows, such as an exchange or a sort, passes on all that it gets. */
export function countRows(operators: Operator[]): void {
  for (const operator of operators.toReversed()) {
    const inputs = operator.children.map(({ outputRows }) => outputRows);
    if (inputs.includes(undefined)) continue;
    operator.inputRows = inputs.reduce<number>((sum, rows = 0) => sum + rows, 0);
    if (inputs.length > 0) operator.outputRows ??= operator.inputRows;
    else operator.inputRows = operator.outputRows ?? 0;
  }
}
