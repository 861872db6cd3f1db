import type { JobSummary } from '../../../../shared/api/job-routes.ts';
import { jobStates } from '../../../../shared/api/job-states.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { duration, moment } from '../format.ts';
import { href, type Query } from '../route.ts';
import { onSubmit } from '../ui/form.ts';
import { Meter } from '../ui/meter.tsx';
import { useCursor } from '../ui/pager.tsx';
import { Empty, Loaded, State } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { useLive } from '../use-live.ts';
import { findJobs } from './find-jobs.ts';

const everyMs = 5000;

export function JobsView(props: { filter: Query; viewer: Viewer; queueNames: string[] }) {
  const { filter, viewer, queueNames } = props;
  const here = href('jobs', undefined, filter);
  const isFiltered = here !== href('jobs');
  const { cursor, pager } = useCursor(here);
  const page = useLive(
    `${here} ${cursor}`,
    (options) => findJobs(api, filter, cursor, options),
    // A search reads many jobs, so it is made only when it is asked for.
    filter.text ? undefined : everyMs,
  );
  function search(fields: Query) {
    const there = href('jobs', undefined, fields);
    if (there === here) page.refresh();
    else location.assign(there);
  }

  return (
    <div class="stack">
      <header class="heading">
        <h1>Jobs</h1>
        <span class="muted">
          {viewer.role === 'user' ? 'Your own, newest first' : 'Newest first'}
        </span>
        {pager(page.value?.nextCursor)}
      </header>
      <form class="filters" onSubmit={onSubmit(search)}>
        <input
          type="search"
          name="text"
          aria-label="Search"
          placeholder="Job id, external id or part of the SQL"
          maxLength={256}
          ref={following(filter.text)}
        />
        {viewer.role !== 'user' && (
          <input
            name="user"
            aria-label="User"
            placeholder="Any user"
            ref={following(filter.user)}
          />
        )}
        <Select name="queue" label="Queue" value={filter.queue} options={queueNames} />
        <Select name="state" label="State" value={filter.state} options={jobStates} />
        <label>
          Before
          <input type="datetime-local" name="until" ref={following(filter.until)} />
        </label>
        <button type="submit">Search</button>
      </form>
      <section class="panel" aria-label="Jobs">
        <Loaded live={page}>
          {({ rows, nextCursor }) => {
            if (rows.length > 0) {
              return <Table rows={rows} columns={columnsFor(rows)} keyOf={({ jobId }) => jobId} />;
            }
            if (nextCursor) return <Empty title="No match so far">Next looks further back.</Empty>;
            return isFiltered ? (
              <Empty title="No job matches">
                <a href={href('jobs')}>Clear the filters</a>
              </Empty>
            ) : (
              <Empty title="No jobs yet">
                A job shows here once it asks for a slot: try <code>sluice run -- sleep 10</code>
              </Empty>
            );
          }}
        </Loaded>
      </section>
    </div>
  );
}

/** Sets a field when the address changes, as on Back. A poll leaves what is being typed alone. */
function following(value = '') {
  return (field: HTMLInputElement | null) => {
    if (!field || field.dataset.followed === value) return;
    field.dataset.followed = value;
    field.value = value;
  };
}

function Select(props: {
  name: string;
  label: string;
  value?: string;
  options: readonly string[];
}) {
  const { name, label, value = '', options } = props;
  return (
    <select
      name={name}
      aria-label={label}
      value={value}
      onChange={(event) => event.currentTarget.form?.requestSubmit()}
    >
      {[...new Set(['', ...options, value])].map((option) => (
        <option key={option} value={option}>
          {option || `Any ${name}`}
        </option>
      ))}
    </select>
  );
}

function columnsFor(jobs: JobSummary[]): Column<JobSummary>[] {
  const longestMs = Math.max(...jobs.map(({ waitMs, runMs }) => waitMs + runMs));
  const time = { width: 5, isNumber: true };
  return [
    { title: 'State', width: 6.5, cell: ({ state }) => <State state={state} /> },
    {
      title: 'Query',
      cell: ({ jobId, sql }) => (
        <a class="mono plain" href={href('jobs', jobId)} title={sql} data-stop>
          {sql || jobId}
        </a>
      ),
    },
    { title: 'User', width: 8.5, isExtra: true, cell: ({ user }) => user },
    { title: 'Queue', width: 7.5, isExtra: true, cell: ({ queue }) => queue },
    { title: 'Created', ...time, width: 8, isExtra: true, cell: (job) => moment(job.createdAt) },
    { title: 'Waited', ...time, isExtra: true, cell: ({ waitMs }) => someTime(waitMs) },
    { title: 'Ran', ...time, cell: ({ runMs }) => someTime(runMs) },
    {
      title: '',
      width: 7,
      isExtra: true,
      cell: ({ waitMs, runMs }) => <Meter parts={{ warn: waitMs, busy: runMs }} of={longestMs} />,
    },
  ];
}

const someTime = (ms: number) => (ms > 0 ? duration(ms) : undefined);
