import type { JobSummary } from '../../../../shared/api/job-routes.ts';
import { afterFailures, partlySearchedNote } from '../../../../shared/jobs/job-wording.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { duration, moment } from '../format.ts';
import { href, type Query, setQuery } from '../route.ts';
import { Meter } from '../ui/meter.tsx';
import { useCursor } from '../ui/pager.tsx';
import { Empty, Loaded, State } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { UserName } from '../ui/user-name.tsx';
import { useLive } from '../use-live.ts';
import { type FoundJobs, findJobs } from './find-jobs.ts';
import { JobFilters } from './job-filters.tsx';

const everyMs = 5000;

export function JobsView(props: { filter: Query; viewer: Viewer; queueNames: string[] }) {
  const { filter, viewer } = props;
  const { pager } = useCursor();
  const page = useLive(
    href('jobs', undefined, filter),
    (options) => findJobs(api, filter, options),
    // A search reads many jobs, so it is made only when it is asked for.
    filter.text || filter.whileWaiting ? undefined : everyMs,
  );
  function search(fields: Query) {
    const before = location.hash;
    setQuery(fields);
    if (location.hash === before) page.refresh();
  }

  return (
    <div class="stack job-list">
      <header class="heading">
        <h1>Jobs</h1>
        <span class="muted">
          {viewer.role === 'user' ? 'Your own, newest first' : 'Newest first'}
        </span>
        {pager(page.value?.nextCursor)}
      </header>
      <JobFilters {...props} onSearch={search} />
      {filter.whileWaiting && <Meanwhile filter={filter} viewer={viewer} />}
      <section class="panel" aria-label="Jobs">
        <Loaded live={page}>{(found) => <Results found={found} filter={filter} />}</Loaded>
      </section>
    </div>
  );
}

function Meanwhile({ filter, viewer }: { filter: Query; viewer: Viewer }) {
  const { whileWaiting, attempt } = filter;
  const showAll = () => setQuery({ whileWaiting: undefined, attempt: undefined });
  return (
    <div class="notice busy">
      <span>
        {viewer.role === 'user' ? 'Those of your jobs' : 'The jobs'} that held the slots while{' '}
        <a class="mono" href={href('jobs', whileWaiting, { attempt })}>
          {whileWaiting}
        </a>{' '}
        waited. Short queries on kept slots have no job, and are only in{' '}
        <a href={href('usage')}>Usage</a>.
      </span>
      <button type="button" class="small" onClick={showAll}>
        Show all
      </button>
    </div>
  );
}

function Results({ found, filter }: { found: FoundJobs; filter: Query }) {
  const { rows, searchedTo, partlySearched, isIdHidden } = found;
  return (
    <>
      {isIdHidden && (
        <p class="notice warn">
          The other filters hide the job with this id.
          <a href={href('jobs', filter.text)}>Open it</a>
        </p>
      )}
      {rows.length > 0 ? (
        <Table rows={rows} columns={columnsFor(rows)} keyOf={({ jobId }) => jobId} />
      ) : (
        <NoJobs filter={filter} hasMore={searchedTo !== undefined} />
      )}
      {(searchedTo || partlySearched > 0) && (
        <footer class="muted">
          {searchedTo && `Searched back to ${moment(searchedTo)}. Next looks further back. `}
          {partlySearched > 0 && partlySearchedNote(partlySearched)}
        </footer>
      )}
    </>
  );
}

function NoJobs({ filter, hasMore }: { filter: Query; hasMore: boolean }) {
  if (hasMore) return <Empty title="No match so far" />;
  if (filter.cursor) return <Empty title="No older job matches" />;
  if (!Object.values(filter).some(Boolean)) {
    return (
      <Empty title="No jobs yet">
        A job shows here once it asks for a slot: try <code>sluice run -- sleep 10</code>
      </Empty>
    );
  }
  const { user, text } = filter;
  return (
    <Empty title="No job matches">
      {user && !text && (
        <>
          User takes a whole name.{' '}
          <a href={href('jobs', undefined, { ...filter, user: undefined, text: user })}>
            Search for this part of one
          </a>
          {' · '}
        </>
      )}
      <a href={href('jobs')}>Clear the filters</a>
    </Empty>
  );
}

function columnsFor(jobs: JobSummary[]): Column<JobSummary>[] {
  const longestMs = Math.max(...jobs.map(({ waitMs, runMs }) => waitMs + runMs));
  const time = { width: 4.5, isNumber: true };
  return [
    { title: 'State', width: 6.5, cell: ({ state }) => <State state={state} /> },
    { title: 'Query', isLong: true, cell: (job) => <QueryLink job={job} /> },
    { title: 'User', width: '13%', cell: ({ user }) => <UserName user={user} /> },
    { title: 'Queue', width: 6, cell: ({ queue }) => queue },
    { title: 'Created', ...time, width: 7.75, cell: (job) => moment(job.createdAt) },
    { title: 'Waited', ...time, cell: ({ waitMs }) => duration(waitMs) },
    { title: 'Ran', ...time, cell: ({ runMs }) => (runMs > 0 ? duration(runMs) : undefined) },
    {
      title: '',
      width: 3,
      cell: ({ waitMs, runMs }) => <Meter parts={{ warn: waitMs, busy: runMs }} of={longestMs} />,
    },
  ];
}

function QueryLink({ job }: { job: JobSummary }) {
  const { jobId, sql, sqlCut, label } = job;
  const failures = afterFailures(job);
  const start = sqlCut ? `${sql}…` : sql;
  return (
    <a class="mono plain" href={href('jobs', jobId)} title={start} data-stop>
      {failures && <span class="tag bad">{failures}</span>}
      {label && <span class="tag">{label}</span>}
      {start || jobId}
    </a>
  );
}
