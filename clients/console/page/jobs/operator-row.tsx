import type { Finding } from '../../../../shared/api/finding.ts';
import type { OperatorOutline } from '../../../../shared/api/outline.ts';
import { compact, count, duration, ifAny, size } from '../format.ts';
import { Facts } from '../ui/facts.tsx';
import { Meter } from '../ui/meter.tsx';
import { FindingTag } from './findings.tsx';
import type { PlanRow } from './plan-rows.ts';
import type { PlanTree } from './use-plan-tree.ts';

/** In percent. */
const largeShare = 20;

export const figures: { title: string; of(operator: OperatorOutline): string | undefined }[] = [
  { title: 'Rows in', of: ({ inputRows }) => ifAny(inputRows, compact) },
  { title: 'Rows out', of: ({ outputRows }) => ifAny(outputRows, compact) },
  {
    title: 'Estimate',
    of: ({ estimatedRows }) => ifAny(estimatedRows, (rows) => compact(Math.round(rows))),
  },
  { title: 'Memory', of: ({ memoryBytes }) => ifAny(memoryBytes, size) },
  {
    title: 'Spill',
    of: ({ spilledBytes }) => (spilledBytes === 0 ? 'yes' : ifAny(spilledBytes, size)),
  },
];

export function OperatorRow(props: {
  row: PlanRow;
  tree: PlanTree;
  /** How many steps it is indented by. */
  level: number;
  operatorsMs: number;
  findings: Finding[];
}) {
  const { row, tree, level, operatorsMs, findings } = props;
  const { operator, depth, parent, inputs, position } = row;
  const { id, name, table, detail, timeMs, costly } = operator;
  const isOpened = tree.opened === id;
  function onClick({ target }: MouseEvent) {
    if (inputs > 0 && (target as Element).matches('.fold')) tree.fold(row);
    else if (getSelection()?.isCollapsed) tree.open(row);
  }
  return (
    <div
      role="treeitem"
      class={`operator ${costly ? 'costly' : ''}`}
      style={{ '--level': String(level) }}
      aria-level={depth + 1}
      aria-posinset={position}
      aria-setsize={parent?.inputs ?? -1}
      aria-expanded={inputs > 0 ? !tree.folded.has(id) : undefined}
      aria-selected={isOpened}
      tabIndex={row === tree.current ? 0 : -1}
      onClick={onClick}
      onKeyDown={(event) => tree.onKey(event, row)}
      data-stop
    >
      <span class="what">
        <i class="fold" />
        <span class="names">
          <b>{name}</b> {table}{' '}
          {findings.map(({ kind }) => (
            <FindingTag key={kind} kind={kind} />
          ))}
          {costly && <span class="unseen">, on the costly path</span>}
          {detail && <small class="muted">{detail}</small>}
        </span>
      </span>
      {timeMs !== undefined && operatorsMs > 0 && (
        <Time operator={operator} timeMs={timeMs} of={operatorsMs} />
      )}
      <span class="amounts">
        {figures.map(({ title, of }) => {
          const amount = of(operator);
          return (
            <span key={title}>
              {amount && <span class="label">{title} </span>}
              {amount}
            </span>
          );
        })}
      </span>
      {isOpened && <Facts class="grid" facts={factsOf(row)} />}
    </div>
  );
}

function Time({ operator, timeMs, of }: { operator: OperatorOutline; timeMs: number; of: number }) {
  const { busyMs = 0, waitMs = 0 } = operator;
  const share = Math.round((100 * timeMs) / of);
  const waitedMs = waitMs && (timeMs * waitMs) / (busyMs + waitMs);
  return (
    <span class="time">
      <Meter parts={{ busy: timeMs - waitedMs, other: waitedMs }} of={of} />
      <span>{duration(timeMs)}</span>{' '}
      <span class={share < largeShare ? 'muted' : 'large'}>{share}%</span>
    </span>
  );
}

function factsOf({ operator, parent }: PlanRow) {
  return {
    Id: operator.id,
    Feeds: parent && `${parent.operator.name} ${parent.operator.id}`,
    Threads: operator.threads > 0 ? count(operator.threads) : 'It was not timed on its own',
    'Working, in all': ifAny(operator.busyMs, duration),
    'I/O wait, in all': ifAny(operator.waitMs, duration),
    'Rows in': ifAny(operator.inputRows, count),
    'Rows out': ifAny(operator.outputRows, count),
    Estimate: ifAny(operator.estimatedRows, count),
  };
}
