import type { OperatorOutline } from '../../../../shared/api/outline.ts';

/** An operator, with its place in the tree as it is shown. */
export interface PlanRow {
  operator: OperatorOutline;
  depth: number;
  parent?: PlanRow;
  /** How many operators feed it, and which of its parent's it is, from 1. */
  inputs: number;
  position: number;
}

export const layouts = { tree: 'Whole plan', path: 'Costly path', slowest: 'Slowest first' };
export type Layout = keyof typeof layouts;

export function planRows(operators: OperatorOutline[], layout: Layout): PlanRow[] {
  if (layout === 'tree') return linked(operators, ({ depth }) => depth);
  if (layout === 'path')
    return linked(
      operators.filter(({ costly }) => costly),
      ({ depth }) => depth,
    );
  return linked(
    operators.toSorted((a, b) => (b.timeMs ?? 0) - (a.timeMs ?? 0)),
    () => 0,
  );
}

function linked(operators: OperatorOutline[], depthOf: (operator: OperatorOutline) => number) {
  const lastAtDepth: PlanRow[] = [];
  let roots = 0;
  return operators.map((operator) => {
    const depth = depthOf(operator);
    const parent = depth > 0 ? lastAtDepth[depth - 1] : undefined;
    const position = parent ? ++parent.inputs : ++roots;
    lastAtDepth[depth] = { operator, depth, parent, inputs: 0, position };
    return lastAtDepth[depth];
  });
}

/** The rows that no folded operator hides. */
export function unfoldedRows(rows: PlanRow[], folded: ReadonlySet<string>): PlanRow[] {
  let hiddenBelow = Infinity;
  return rows.filter(({ operator, depth }) => {
    if (depth > hiddenBelow) return false;
    hiddenBelow = folded.has(operator.id) ? depth : Infinity;
    return true;
  });
}
