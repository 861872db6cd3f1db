import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { count } from '../format.ts';
import { href } from '../route.ts';
import { Meter } from '../ui/meter.tsx';
import { Panel } from '../ui/panel.tsx';
import { type Column, Table } from '../ui/table.tsx';

/** A capacity, or a queue that draws on one. */
interface Level extends Pick<QueueStatus, 'name' | 'limit' | 'running' | 'weight'> {
  kind: 'capacity' | 'queue';
  depth: number;
  /** The queues at or under it. */
  members: QueueStatus[];
}

/** The outermost capacity that a queue draws on, with all that is inside it. */
export function CapacityTree({ queue, queues }: { queue: QueueStatus; queues: QueueStatus[] }) {
  const root = capacityAt(queue, 0)?.name;
  if (root === undefined) return null;
  const members = queues.filter((each) => capacityAt(each, 0)?.name === root);
  return (
    <Panel title="Shared capacity" note="A free slot goes to the member furthest below its weight.">
      <Table
        rows={levelsOf(members, 0)}
        columns={columnsFor(queue)}
        keyOf={({ kind, name }) => `${kind} ${name}`}
      />
    </Panel>
  );
}

/** Depth 0 is the outermost. */
const capacityAt = ({ capacities }: QueueStatus, depth: number) => capacities?.at(-1 - depth);

/** Each level is followed by those inside it. */
function levelsOf(queues: QueueStatus[], depth: number): Level[] {
  return queues.flatMap((queue): Level[] => {
    const capacity = capacityAt(queue, depth);
    if (!capacity) return [{ ...queue, kind: 'queue', depth, members: [queue] }];
    const members = queues.filter((each) => capacityAt(each, depth)?.name === capacity.name);
    if (members[0] !== queue) return [];
    return [{ ...capacity, kind: 'capacity', depth, members }, ...levelsOf(members, depth + 1)];
  });
}

const columnsFor = (current: QueueStatus): Column<Level>[] => [
  {
    title: 'Level',
    isLong: true,
    cell: ({ kind, name, depth }) => (
      <span class="level" style={{ '--depth': depth }}>
        {kind === 'capacity' ? (
          <>
            {name} <span class="tag">capacity</span>
          </>
        ) : (
          <a href={href('queues', name)} aria-current={name === current.name}>
            {name}
          </a>
        )}
      </span>
    ),
  },
  {
    title: 'Slots in use',
    width: 9,
    cell: ({ running, limit }) => (
      <span class="level-use">
        {count(running)} of {count(limit)}
        <Meter parts={{ busy: running }} of={Math.max(limit, running)} />
      </span>
    ),
  },
  { title: 'Weight', width: 4.5, isNumber: true, cell: ({ weight }) => weight },
  {
    title: 'Waiting',
    width: 4.5,
    isNumber: true,
    cell: ({ members }) => count(members.reduce((sum, { queued }) => sum + queued, 0)),
  },
  { title: 'Holds up', isLong: true, cell: heldUp },
];

/** The lines that wait for this level's limit, or for its pause or its cap on each user. */
function heldUp({ kind, name, members }: Level) {
  const held = members.filter(
    ({ queued, heldBy }) =>
      queued > 0 && heldBy?.name === name && (heldBy.kind === 'capacity') === (kind === 'capacity'),
  );
  if (held.length === 0) return undefined;
  return <b class="held warn">The waiters of {held.map((queue) => queue.name).join(', ')}</b>;
}
