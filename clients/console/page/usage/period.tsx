import { roundDown, spanMs } from '../../../../shared/usage/tallies/periods.ts';
import { useFieldOf } from './use-field-of.ts';

/** As the address has it: UTC instants, so that a link means the same in every time zone. */
export interface Period {
  from?: string | undefined;
  before?: string | undefined;
}

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();

const quickRanges = {
  '1 hour': spanMs.hour,
  '24 hours': spanMs.day,
  '7 days': 7 * spanMs.day,
  '30 days': 30 * spanMs.day,
};

/** The fields have no names, so a form around them submits nothing in the browser's zone. */
export function PeriodFields(props: { period: Period; onChange(period: Period): void }) {
  const { period, onChange } = props;
  const { from, before } = period;
  const lengthMs = from && !before ? Date.now() - Date.parse(from) : 0;
  return (
    <div class="period">
      <fieldset class="segments" aria-label="The last">
        {Object.entries(quickRanges).map(([name, ms]) => (
          <button
            key={name}
            type="button"
            aria-pressed={Math.abs(lengthMs - ms) < ms / 20}
            onClick={() => onChange({ from: instant(Date.now() - ms), before: undefined })}
          >
            {name}
          </button>
        ))}
      </fieldset>
      <TimeField label="From" value={from} onChange={(to) => onChange({ from: to, before })} />
      <TimeField label="Before" value={before} onChange={(to) => onChange({ from, before: to })} />
    </div>
  );
}

/** The start of a time's minute, as the address has it. */
export function instant(time: number): string {
  return new Date(roundDown(time, spanMs.minute)).toISOString().replace('.000', '');
}

function TimeField(props: {
  label: string;
  value: string | undefined;
  onChange(value: string | undefined): void;
}) {
  const { label, value, onChange } = props;
  const field = useFieldOf(inBrowserZone(value));
  return (
    <label title={`In ${timeZone} time`}>
      {label}
      <input
        ref={field}
        type="datetime-local"
        // A year that is half typed is out of range, and is not acted on.
        min="2000-01-01T00:00"
        max="9998-12-31T23:59"
        onChange={({ currentTarget: { value: text, validity } }) => {
          if (validity.valid) onChange(text ? instant(Date.parse(text)) : undefined);
        }}
      />
    </label>
  );
}

function inBrowserZone(timestamp = ''): string {
  const date = new Date(timestamp);
  if (Number.isNaN(date.getTime())) return '';
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * spanMs.minute);
  return shifted.toISOString().slice(0, 16);
}
