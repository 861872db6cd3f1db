import { percentile } from './rig.ts';

const isGroup = (value) => typeof value === 'object' && value !== null;

/** Joins the repeats of a tree of figures into one tree, with `join` of each figure's values. */
export function combine(repeats, join) {
  const present = repeats.filter((value) => value !== undefined && value !== null);
  if (present.length === 0) return undefined;
  if (present.every((value) => typeof value === 'number')) return join(present);
  if (!present.every(isGroup)) return [...new Set(present.map(String))].join(' / ');
  const names = new Set(present.flatMap(Object.keys));
  return Object.fromEntries(
    [...names].map((name) => [
      name,
      combine(
        present.map((group) => group[name]),
        join,
      ),
    ]),
  );
}

export const median = (values) =>
  (percentile(values, 0.5) -
    percentile(
      values.map((value) => -value),
      0.5,
    )) /
  2;

export function medianAndRange(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)].map(figureText);
  return least === most ? least : `${figureText(median(values))} (${least} to ${most})`;
}

export const figureText = (value) =>
  value.toLocaleString('en', {
    maximumFractionDigits: Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2,
  });

/** A tree of texts as Markdown. Each group of rows becomes a table, headed by its path. */
export function tables(group, path) {
  const entries = Object.entries(group).filter(([, value]) => value !== undefined);
  const loose = entries.filter(([, value]) => !isGroup(value));
  const groups = entries.filter(([, value]) => isGroup(value));
  const rows = groups.filter(([, row]) => !Object.values(row).some(isGroup));
  const heading = `## ${path.join(', ')}\n\n`;
  return [
    ...(loose.length > 0
      ? [
          heading +
            table([['figure', 'value'], ...loose.map(([name, value]) => [words(name), value])]),
        ]
      : []),
    ...byColumns(rows).map((alike) => heading + rowTable(alike)),
    ...groups
      .filter((entry) => !rows.includes(entry))
      .flatMap(([name, inner]) => tables(inner, [...path, words(name)])),
  ];
}

/** Rows share a table if they share a column. */
function byColumns(rows) {
  const sets = [];
  for (const entry of rows.filter(([, row]) => Object.keys(row).length > 0)) {
    const sharesColumn = ([, row]) => Object.keys(entry[1]).some((column) => column in row);
    const set = sets.find((others) => others.some(sharesColumn));
    if (set) set.push(entry);
    else sets.push([entry]);
  }
  return sets;
}

function rowTable(rows) {
  const columns = [...new Set(rows.flatMap(([, row]) => Object.keys(row)))];
  return table([
    ['', ...columns.map(words)],
    ...rows.map(([name, row]) => [words(name), ...columns.map((column) => row[column] ?? '')]),
  ]);
}

export function table([head, ...body]) {
  const widths = head.map((_, i) => Math.max(3, ...[head, ...body].map((row) => row[i].length)));
  const line = (cells) => `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n');
}

/** A name in camel case as words. Any other name stays as it is. */
function words(name) {
  if (!/^[a-z][a-zA-Z\d]*$/.test(name)) return name;
  const spaced = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return spaced.replace(/ percent$/, ' %');
}
