import type { OperatorOutline, Outline } from '../../api/outline.ts';
import { maxOf, sumOf, worst } from '../json/fields.ts';
import { busyTime, type Operator, type Query } from '../model/query.ts';
import { firstThatFit, trimmed, withEllipsis } from './fit.ts';

/** About 9,000 operators with a short detail each. */
const maxBytes = 2_600_000;
const maxDetailLength = 2000;

interface Node {
  outline: OperatorOutline;
  parent?: Node;
  children: Node[];
  /** The most time on any path from it to a leaf. */
  pathMs: number;
}

/** The operators, each before its inputs. Nothing here recurses, since a plan may be very deep. */
export function planTree(
  query: Query,
): Pick<Outline, 'operatorCount' | 'operatorsMs' | 'operators'> {
  const nodes = inTreeOrder(nodesOf(query));
  markCostlyPath(nodes);
  return {
    operatorCount: nodes.length,
    operatorsMs: sumOf(nodes, timeOf),
    operators: thoseThatFit(nodes, query.failure?.operator),
  };
}

const timeOf = ({ outline }: Node) => outline.timeMs ?? 0;

function nodesOf(query: Query): Node[] {
  const nodes = new Map<Operator | undefined, Node>();
  for (const operator of query.operators) {
    nodes.set(operator, { outline: operatorOutline(operator), children: [], pathMs: 0 });
  }
  const senders = sendersByPhase(query);
  for (const operator of query.operators) {
    const sender = senders.get(operator.phase);
    const { parent } = operator;
    // Dremio's plan leaves out the sender through which a phase feeds the one above it.
    if (sender && parent && parent.phase !== operator.phase) {
      senders.delete(operator.phase);
      link(nodes.get(sender), nodes.get(parent));
      link(nodes.get(operator), nodes.get(sender));
    } else link(nodes.get(operator), nodes.get(parent));
  }
  return [...nodes.values()];
}

function sendersByPhase({ operators }: Query): Map<number, Operator> {
  const unplaced = operators.filter(({ parent, children }) => !parent && children.length === 0);
  return new Map(
    unplaced.filter(({ name }) => name.endsWith('_SENDER')).map((sender) => [sender.phase, sender]),
  );
}

function link(child: Node | undefined, parent: Node | undefined): void {
  if (!child || !parent) return;
  child.parent = parent;
  parent.children.push(child);
}

function inTreeOrder(nodes: Node[]): Node[] {
  const ordered: Node[] = [];
  const pending = nodes.filter(({ parent }) => !parent).reverse();
  for (let node = pending.pop(); node; node = pending.pop()) {
    ordered.push(node);
    for (const child of node.children.toReversed()) pending.push(child);
  }
  return ordered;
}

function markCostlyPath(nodes: Node[]): void {
  const pathOf = ({ pathMs }: Node) => pathMs;
  for (const node of nodes.toReversed()) node.pathMs = timeOf(node) + maxOf(node.children, pathOf);
  for (let node = worst(nodes, pathOf); node?.pathMs; node = worst(node.children, pathOf)) {
    node.outline.costly = true;
  }
}

/** The inputs of an operator that is left out move up to its place. */
function thoseThatFit(nodes: Node[], failed: Operator | undefined): OperatorOutline[] {
  const weight = (node: Node) => (node.outline.id === failed?.id ? Number.MAX_VALUE : timeOf(node));
  const ranked = nodes.toSorted((a, b) => weight(b) - weight(a));
  const kept = new Set(firstThatFit(ranked, maxBytes, ({ outline }) => outline));
  for (const { outline, parent } of nodes) {
    if (parent) outline.depth = parent.outline.depth + (kept.has(parent) ? 1 : 0);
  }
  return nodes.filter((node) => kept.has(node)).map(({ outline }) => outline);
}

function operatorOutline(operator: Operator): OperatorOutline {
  const { id, name, table, runs, children, outputRows, estimatedRows } = operator;
  // Trino counts no rows for an operator that only passes them on.
  const inputRows = operator.inputRows || sumOf(children, (child) => child.outputRows ?? 0);
  /** For an operator that did not run, or was not measured, 0 is no count. */
  const ifCounted = (rows?: number) => (rows || runs.length > 0 ? rows : undefined);
  const spills = runs.flatMap(({ spill }) => spill ?? []);
  return {
    ...{ id, depth: 0, name, table, estimatedRows },
    detail: withEllipsis(operator.detail, maxDetailLength) || undefined,
    threads: runs.length,
    ...(runs.length > 0 && {
      timeMs: trimmed(maxOf(runs, (run) => busyTime(run) + run.waitMs)),
      busyMs: trimmed(sumOf(runs, busyTime)),
      waitMs: trimmed(sumOf(runs, ({ waitMs }) => waitMs)),
    }),
    inputRows: ifCounted(inputRows),
    outputRows: ifCounted(outputRows),
    memoryBytes: maxOf(runs, ({ memoryBytes = 0 }) => memoryBytes) || undefined,
    spilledBytes: spills.length > 0 ? sumOf(spills, ({ bytes }) => bytes) : undefined,
  };
}
