import { jobStates } from '../../../../shared/api/job-states.ts';
import type { Viewer } from '../../contract/calls.ts';
import { type Query, setQuery } from '../route.ts';
import { onSubmit } from '../ui/form.ts';
import { PeriodFields } from '../usage/period.tsx';

export function JobFilters(props: {
  filter: Query;
  viewer: Viewer;
  queueNames: string[];
  onSearch(fields: Query): void;
}) {
  const { filter, viewer, queueNames, onSearch } = props;
  return (
    <form class="filters" onSubmit={onSubmit(onSearch)}>
      <input
        type="search"
        name="text"
        aria-label="Search"
        placeholder="Part of the SQL, a label, a user or an id"
        maxLength={256}
        ref={following(filter.text)}
      />
      {viewer.role !== 'user' && (
        <input name="user" aria-label="User" placeholder="Any user" ref={following(filter.user)} />
      )}
      <Select name="queue" label="Queue" value={filter.queue} options={queueNames} />
      <Select name="state" label="State" value={filter.state} options={jobStates} />
      <button type="submit">Search</button>
      <PeriodFields period={filter} onChange={(period) => setQuery({ ...period })} />
    </form>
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
