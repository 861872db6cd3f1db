import { useEffect, useErrorBoundary } from 'preact/hooks';
import { hasCode, messageOf } from '../../sdk/errors.ts';
import type { Viewer } from '../contract/calls.ts';
import { api } from './api.ts';
import { useLostContact } from './contact.ts';
import { credential, shareLink } from './credential.ts';
import { moment } from './format.ts';
import { Header, views } from './header.tsx';
import { JobView } from './jobs/job-view.tsx';
import { JobsView } from './jobs/jobs-view.tsx';
import { PoolsView } from './pools/pools-view.tsx';
import { QueuesView } from './queues/queues-view.tsx';
import { type QueuesNow, useQueues } from './queues/use-queues.ts';
import { type Route, useRoute } from './route.ts';
import { SignIn } from './sign-in.tsx';
import { LateOutcome } from './ui/late-outcome.tsx';
import { Empty, Loaded } from './ui/states.tsx';
import { UsageView } from './usage/usage-view.tsx';
import { type Live, useLive } from './use-live.ts';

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
  const lost = useLostContact();
  const { view, id } = route;
  useEffect(shareLink, []);
  useEffect(() => {
    const name = Object.entries(views).find(([key]) => key === view)?.[1];
    document.title = [id, name, 'Sluice'].filter(Boolean).join(' · ');
  }, [view, id]);

  const error = lost?.error ?? queues.error;
  if (hasCode(error, 'unauthenticated')) return <SignIn cause={error.message} />;
  return (
    <>
      <Header view={view} viewer={viewer} isFresh={error === undefined} />
      <main>
        {lost && (
          <p class="notice bad failure" role="alert">
            <span>
              <b>This is out of date.</b> {messageOf(lost.error)} The last answer came at{' '}
              {moment(lost.lastAnswerAt)}.
            </span>
          </p>
        )}
        <View key={view} route={route} viewer={viewer} queues={queues} />
      </main>
      <LateOutcome />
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
  if (id) return <JobView key={id} jobId={id} attempt={query.attempt} viewer={viewer} />;
  return <JobsView filter={query} viewer={viewer} queueNames={queueNames} />;
}
