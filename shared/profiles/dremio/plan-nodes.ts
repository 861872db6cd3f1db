import { numberOf } from '../json/fields.ts';

export interface PlanNode {
  id: string;
  indent: number;
  estimatedRows: number | undefined;
  parent: PlanNode | undefined;
  inputs: number;
}

const estimateLabel = ': rowcount = ';

/** The wanted operators of a plan, by id. Each has a line, indented below the one that it feeds. */
export function planNodes(plan: string, wanted: Set<string>): Map<string, PlanNode> {
  const nodes = new Map<string, PlanNode>();
  let previous: PlanNode | undefined;
  for (const [line, id = '', spaces = ''] of plan.matchAll(/^(\d{2,4}-\d{2,6})( +).*/gm)) {
    const indent = spaces.length;
    let parent = previous;
    while (parent && parent.indent >= indent) parent = parent.parent;
    if (parent) parent.inputs++;
    const at = line.lastIndexOf(estimateLabel);
    const estimate = at < 0 ? '' : line.slice(at + estimateLabel.length);
    previous = { id, indent, parent, inputs: 0, estimatedRows: numberOf(parseFloat(estimate)) };
    if (wanted.has(id)) nodes.set(id, previous);
  }
  return nodes;
}
