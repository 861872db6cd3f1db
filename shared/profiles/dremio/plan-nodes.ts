import { excerpt } from '../../core/excerpt.ts';
import { numberOf } from '../json/fields.ts';

export interface PlanNode {
  id: string;
  indent: number;
  parent: PlanNode | undefined;
  inputs: number;
  name?: string;
  table?: string;
  /** The start of what its line says before its row type and its costs. */
  detail?: string;
  estimatedRows?: number;
}

const estimateLabel = ': rowcount = ';
const maxDetailLength = 300;

/** The wanted operators of a plan, by id. Each has a line, indented below the one that it feeds. */
export function planNodes(plan: string, wanted: Set<string>): Map<string, PlanNode> {
  const nodes = new Map<string, PlanNode>();
  let previous: PlanNode | undefined;
  for (const [, id = '', spaces = '', text = ''] of plan.matchAll(/^(\d{2,6}-\d{2,6})( +)(.*)/gm)) {
    const indent = spaces.length;
    let parent = previous;
    while (parent && parent.indent >= indent) parent = parent.parent;
    if (parent) parent.inputs++;
    previous = { id, indent, parent, inputs: 0 };
    // Only the first line of an id counts, or an operator could come to feed itself.
    if (wanted.has(id) && !nodes.has(id)) nodes.set(id, Object.assign(previous, described(text)));
  }
  return nodes;
}

function described(text: string) {
  const at = text.lastIndexOf(estimateLabel);
  const [said = ''] = text.split(' : row', 1);
  const detail = excerpt(said, maxDetailLength);
  return {
    name: detail?.split('(')[0] || undefined,
    table: /\btable=\[([^\]]{1,256})\]/.exec(text)?.[1],
    detail,
    estimatedRows: at < 0 ? undefined : numberOf(parseFloat(text.slice(at + estimateLabel.length))),
  };
}
