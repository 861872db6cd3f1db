import type { OperatorOutline } from '../../contract/outline.ts';
import { compact, count, duration, ifAny, size } from '../format.ts';
import { Meter } from '../ui/meter.tsx';
import { useSlice } from '../ui/pager.tsx';
import { Panel } from '../ui/panel.tsx';
import { type Column, Table } from '../ui/table.tsx';

const operatorsInPage = 12;

const timeOf = ({ busyMs, waitMs }: OperatorOutline) => busyMs + waitMs;

export function Operators({ operators }: { operators: OperatorOutline[] }) {
  const { rows, pager } = useSlice(operators, operatorsInPage);
  const longestMs = operators[0] ? timeOf(operators[0]) : 0;
  const extra = { width: 5.25, isNumber: true, isExtra: true };
  const columns: Column<OperatorOutline>[] = [
    { title: 'Id', width: 4.5, cell: ({ id }) => <span class="mono">{id}</span> },
    {
      title: 'Operator',
      cell: ({ typeName, detail }) => (
        <span title={detail}>
          {typeName} <span class="muted">{detail}</span>
        </span>
      ),
    },
    { title: 'Time', width: 5, isNumber: true, cell: (operator) => duration(timeOf(operator)) },
    {
      title: '',
      width: 9,
      isExtra: true,
      cell: ({ busyMs, waitMs }) => (
        <Meter parts={{ busy: busyMs, other: waitMs }} of={longestMs} />
      ),
    },
    { title: 'Threads', ...extra, cell: ({ threads }) => count(threads) },
    { title: 'Slowest', ...extra, cell: ({ slowestMs }) => duration(slowestMs) },
    { title: 'Rows in', ...extra, cell: ({ inputRows }) => compact(inputRows) },
    { title: 'Rows out', ...extra, cell: ({ outputRows }) => ifAny(outputRows, compact) },
    { title: 'Memory', ...extra, cell: ({ memoryBytes }) => size(memoryBytes) },
  ];
  return (
    <Panel title="Operators" note="By time, summed over their threads" tools={pager}>
      <Table rows={rows} columns={columns} keyOf={({ id }) => id} />
    </Panel>
  );
}
