import { useEffect, useErrorBoundary } from 'preact/hooks';
import { hasCode, messageOf } from '../../sdk/errors.ts';
import type { Viewer } from '../contract/calls.ts';
import { api } from './api.ts';
import { credential, signOut } from './credential.ts';
import { JobView } from './jobs/job-view.tsx';
import { JobsView } from './jobs/jobs-view.tsx';
import { Keyboard } from './keyboard.tsx';
import { PoolsView } from './pools/pools-view.tsx';
import { QueuesView } from './queues/queues-view.tsx';
import { type QueuesNow, useQueues } from './queues/use-queues.ts';
import { href, type Route, useRoute } from './route.ts';
import { SignIn } from './sign-in.tsx';
import { Empty, Loaded } from './ui/states.tsx';
import { UsageView } from './usage/usage-view.tsx';
import { type Live, useLive } from './use-live.ts';

const views = { queues: 'Queues', pools: 'Pools', jobs: 'Jobs', usage: 'Usage' };

export function App() {
  return credential() ? <SignedIn /> : <SignIn />;
}

function SignedIn() {
  const viewer = useLive('viewer', (options) => api.whoami({}, options));
  if (hasCode(viewer.error, 'unauthenticated')) return <SignIn cause={viewer.error.message} />;
  return <Loaded live={viewer}>{(value) => <Console viewer={value} />}</Loaded>;
}

function Console({ viewer }: { viewer: Viewer }) {
  const route = useRoute();
  const queues = useQueues(route.view === 'queues');
  const { view, id } = route;
  useEffect(() => {
    const name = Object.entries(views).find(([key]) => key === view)?.[1];
    document.title = [id, name, 'Sluice'].filter(Boolean).join(' · ');
    scrollTo(0, 0);
  }, [view, id]);

  if (hasCode(queues.error, 'unauthenticated')) return <SignIn cause={queues.error.message} />;
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="/console/icon.svg" alt="" width="20" height="20" />
          <span class="roomy">Sluice</span>
        </span>
        <nav aria-label="Views">
          {Object.entries(views).map(([key, name]) => (
            <a key={key} href={href(key)} aria-current={key === view ? 'page' : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <span class={`pulse ${queues.error ? 'bad' : 'good'}`} role="status">
          <span class="roomy">{queues.error ? 'No contact' : viewer.server}</span>
        </span>
        <span class="viewer clip roomy" title={viewer.user}>
          <bdi>{viewer.user}</bdi> <span class="tag">{viewer.role}</span>
        </span>
        <Keyboard views={Object.keys(views)} />
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main>
        <View key={view} route={route} viewer={viewer} queues={queues} />
      </main>
    </>
  );
}

function View(props: { route: Route; viewer: Viewer; queues: Live<QueuesNow> }) {
  const { route, viewer, queues } = props;
  const { view, id, query } = route;
  const [fault] = useErrorBoundary();
  if (fault) return <Empty title="The console could not draw this view">{messageOf(fault)}</Empty>;
  if (view === 'queues') return <QueuesView queues={queues} name={id} viewer={viewer} />;
  if (view === 'pools') return <PoolsView viewer={viewer} />;
  const queueNames = queues.value?.queues.map(({ name }) => name) ?? [];
  if (view === 'usage') return <UsageView query={query} viewer={viewer} queueNames={queueNames} />;
  if (view !== 'jobs') return <Empty title="There is no such view">Pick one above.</Empty>;
  if (id) return <JobView key={id} jobId={id} attempt={query.attempt} />;
  return <JobsView filter={query} viewer={viewer} queueNames={queueNames} />;
}
