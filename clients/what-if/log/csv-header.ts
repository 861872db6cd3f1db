import { parse } from 'csv-parse/sync';
import { excerpt } from '../../../shared/core/excerpt.ts';
import { isRule } from './aligned-table.ts';
import { formats } from './formats.ts';
import { type ChosenColumns, type Layout, layoutOf } from './layout.ts';
import { lineError } from './line-error.ts';

export interface Header {
  /** The line from which to read, and how many characters come before it. */
  line: number;
  offset: number;
  text: string;
  delimiter: string;
  /** Whether the table is drawn with bars and a rule, as psql prints one. */
  isAligned: boolean;
  layout: Layout;
}

const delimiters = [',', ';', '\t', '|', '│'];
const maxTitleLines = 100;

/** Files that are near a format, and how to get one that is. */
const nearMisses: [RegExp, string][] = [
  [/\0/, 'this is not UTF-8 text. Save it as "CSV UTF-8", or add --encoding utf-16.'],
  [/^[[{]\s*["{]/m, 'this has JSON below other text. Remove that text.'],
  [/^-\[ RECORD 1 \]/m, 'this has one line for each value. Print it as a table: in psql, \\x off.'],
  [
    / LOG: {2}\w/,
    "this is Postgres's plain log, whose layout varies. Set log_destination to csvlog or jsonlog.",
  ],
];

/** The first line that names the columns that a replay needs, with any usual delimiter. */
export function findHeader(opening: string, chosen?: ChosenColumns): Header {
  const lines = [...opening.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)].slice(0, maxTitleLines);
  let best: Header | undefined;
  for (const [index, { 1: text = '', index: offset }] of lines.entries()) {
    for (const [delimiter, headings] of readingsOf(text)) {
      const isAligned = '|│'.includes(delimiter) && isRule(lines[index + 1]?.[1] ?? '');
      const layout = layoutOf(headings, chosen);
      const header = { line: index + 1, offset, text, delimiter, isAligned, layout };
      if (!layout.fault) return header;
      if (!best || fieldsIn(header) > fieldsIn(best)) best = header;
    }
  }
  const [, advice] = nearMisses.find(([sign]) => sign.test(opening)) ?? [];
  if (advice || !best) throw new Error(advice);
  throw lineError(best.line, `the header "${excerpt(best.text)}" has ${best.layout.fault}.`);
}

const fieldsIn = ({ layout }: Header) => Object.keys(layout.columns).length;

/** The headings that a line gives with each delimiter, or implies as a row of a known format. */
function* readingsOf(line: string): Generator<[delimiter: string, headings: string[]]> {
  for (const { headless } of formats) {
    const delimiter = headless?.row.exec(line)?.[1];
    if (headless && delimiter) yield [delimiter, headless.headings.split(' ')];
  }
  for (const delimiter of delimiters) {
    const options = { delimiter, relax_quotes: true, ltrim: true, skip_records_with_error: true };
    yield [delimiter, parse(line, options)[0] ?? []];
  }
}
