import { spanMs } from '../../../../shared/usage/tallies/periods.ts';
import type { Viewer } from '../../contract/calls.ts';
import { setQuery } from '../route.ts';
import { instant, PeriodFields } from './period.tsx';
import { dimensions, endOf, type Question } from './question.ts';
import { useFieldOf } from './use-field-of.ts';

export function UsageFilters(props: { question: Question; viewer: Viewer; queueNames: string[] }) {
  const { question, viewer, queueNames } = props;
  const { from, before, user = '', queue = '' } = question.query;
  const userField = useFieldOf(user);
  return (
    <div class="usage-filters">
      <fieldset class="segments" aria-label="Rows">
        {Object.keys(dimensions).map((by) => (
          <button
            key={by}
            type="button"
            aria-pressed={by === question.by}
            onClick={() => setQuery({ by })}
          >
            By {by}
          </button>
        ))}
      </fieldset>
      {(viewer.role !== 'user' || user) && (
        <input
          ref={userField}
          type="search"
          aria-label="User"
          placeholder="Any user"
          onInput={({ currentTarget }) => {
            if (!currentTarget.value) setQuery({ user: undefined });
          }}
          onChange={({ currentTarget }) => setQuery({ user: currentTarget.value.trim() })}
        />
      )}
      <select
        aria-label="Queue"
        value={queue}
        onChange={({ currentTarget }) => setQuery({ queue: currentTarget.value })}
      >
        {[...new Set(['', ...queueNames, queue])].map((name) => (
          <option key={name} value={name}>
            {name || 'Any queue'}
          </option>
        ))}
      </select>
      <PeriodFields
        period={{ from: from ?? instant(endOf(question.query) - spanMs.day), before }}
        onChange={(period) => setQuery({ ...period })}
      />
    </div>
  );
}
