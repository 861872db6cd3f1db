import { excerpt } from '../../../shared/core/excerpt.ts';
import { keyOf, type Layout } from './layout.ts';
import type { Field, LogFormat } from './log-format.ts';

/** Says how a file's columns were read, and where that may not be what they mean. */
export function layoutRemarks({ headings, format, columns }: Layout): string[] {
  const { submitted, start, run, duration, wait } = columns;
  const name = (field: Field) => `"${columns[field]?.[0]?.heading}"`;
  const waits = wait?.map(({ heading }) => `"${heading}"`).join(' and ');
  const hasGrant = submitted && start;
  const lessWait = waits ? ` less ${waits}` : '';
  const untilEnd = hasGrant
    ? `from ${name('start')} until ${name('end')}`
    : `for the time until ${name('end')}${lessWait}`;
  const runs = run
    ? `for ${name('run')}`
    : duration
      ? `for ${name('duration')}${lessWait}`
      : untilEnd;
  const arrives =
    submitted || start
      ? `arrives at ${name(submitted ? 'submitted' : 'start')}`
      : `ends at ${name('end')}`;

  const used = new Set(Object.values(columns).flatMap((each) => each.map(({ index }) => index)));
  const unused = headings.filter((_, index) => !used.has(index)).map((heading) => heading.trim());
  const likelyWait =
    format?.columns.wait?.split(' ')[0] ??
    unused.find((heading) =>
      /(wait|queue).*(time|dur|ms|sec)|(time|ms).*(wait|queue)/i.test(heading),
    );
  const notUsed = unused.filter(Boolean).join(', ');
  return [
    `${format ? `Read as ${format.name}. ` : ''}Each query ${arrives}, and runs ${runs}.`,
    format?.remark,
    ...untestedRows(headings, format),
    !run &&
      !wait &&
      (hasGrant
        ? duration &&
          `If ${name('duration')} counts the wait until ${name('start')}, add an \`end\` column.`
        : likelyWait &&
          `Run times include any wait in a queue, which makes the waits here too long. ` +
            (format
              ? `Export "${likelyWait}" too.`
              : `If "${likelyWait}" is that wait, see --column.`)),
    !format && notUsed && `Columns not used: ${excerpt(notUsed, 200)}. See --column.`,
  ].filter((remark) => typeof remark === 'string' && remark !== '') as string[];
}

/** The rows that would be left out, had the export kept the column that tells them. */
function untestedRows(headings: string[], format?: LogFormat): string[] {
  const keys = new Set(headings.map(keyOf));
  const tests = (format?.leftOut ?? []).map(([why, rows]) => ({
    why,
    by: Object.keys(rows)[0] ?? '',
  }));
  return [...new Set(tests.map(({ why }) => why))].flatMap((kind) => {
    const columns = tests.filter(({ why }) => why === kind).map(({ by }) => by);
    if (columns.some((by) => keys.has(keyOf(by)))) return [];
    return `The log has no "${columns[0]}", so any rows ${kind} are replayed.`;
  });
}
