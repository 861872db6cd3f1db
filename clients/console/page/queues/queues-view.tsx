import { useState } from 'preact/hooks';
import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import type { Viewer } from '../../contract/calls.ts';
import { count, duration } from '../format.ts';
import { href } from '../route.ts';
import { Meter } from '../ui/meter.tsx';
import { Empty, Loaded, State } from '../ui/states.tsx';
import type { Live } from '../use-live.ts';
import { QueueDetail } from './queue-detail.tsx';
import type { QueuesNow } from './use-queues.ts';

interface Props {
  queues: Live<QueuesNow>;
  name: string | undefined;
  viewer: Viewer;
}

/** With more queues than this, the list has a search field. */
const fewQueues = 12;

export function QueuesView({ queues, ...rest }: Props) {
  return (
    <Loaded live={queues}>
      {(now) => <Queues {...now} {...rest} onChange={queues.refresh} />}
    </Loaded>
  );
}

function Queues(props: QueuesNow & Omit<Props, 'queues'> & { onChange(): void }) {
  const { queues, viewer, onChange } = props;
  // Chosen once, so that the view never changes under the reader.
  const [neediest] = useState(
    () => queues.toSorted((a, b) => b.oldestWaitMs - a.oldestWaitMs || b.running - a.running)[0],
  );
  const [search, setSearch] = useState('');
  const name = props.name ?? neediest?.name;
  const queue = queues.find((each) => each.name === name);
  const listed = queues.filter((each) => each.name.toLowerCase().includes(search.toLowerCase()));
  return (
    <div class="queues">
      <nav class="rail" aria-label="Queues">
        {queues.length > fewQueues && (
          <input
            type="search"
            aria-label="Find a queue"
            placeholder="Find a queue"
            onInput={(event) => setSearch(event.currentTarget.value.trim())}
          />
        )}
        {listed.map((each) => (
          <QueueLink key={each.name} queue={each} isCurrent={each === queue} />
        ))}
      </nav>
      {queue ? (
        <QueueDetail key={name} {...{ queue, queues, viewer, onChange }} />
      ) : (
        <Empty title={`There is no queue named ${name}`}>Pick one from the list.</Empty>
      )}
    </div>
  );
}

function QueueLink({ queue, isCurrent }: { queue: QueueStatus; isCurrent: boolean }) {
  const { name, running, limit, queued, oldestWaitMs, paused } = queue;
  return (
    <a href={href('queues', name)} aria-current={isCurrent} data-stop>
      <span class="name">
        <b class="clip">{name}</b>
        {paused && <State state="paused" />}
      </span>
      <Meter parts={{ busy: running }} of={Math.max(limit, running)} />
      <small class={`clip ${queued > 0 ? 'warn' : 'muted'}`}>
        {queued > 0 ? `${count(queued)} waiting · ${duration(oldestWaitMs)}` : 'Nobody waits'}
      </small>
      <small class="clip muted">
        {count(running)} / {count(limit)}
      </small>
    </a>
  );
}
