import { headline, type Report, remarksOf } from '../../what-if/report/report.ts';
import { type Summary, summariesOf } from '../../what-if/report/summary.ts';
import { type Table, tablesOf } from '../../what-if/report/tables.ts';
import { excerpt, table } from '../format.ts';

export function terminalReport(report: Report, mostUsers = 10): string[] {
  const isComparison = report.configs.length > 1;
  return [
    `${headline(report)}.`,
    ...summariesOf(report).flatMap(summaryLines),
    ...tablesOf(report, mostUsers).flatMap((shown) => ['', ...linesOf(shown, isComparison)]),
    '',
    ...remarksOf(report).map((remark) => `- ${remark}`),
  ];
}

function summaryLines({ title, lead, lists }: Summary): string[] {
  const indented = (lines: string[]) => lines.map((line) => `  ${line}`);
  const listed = lists.flatMap((list) => [`${list.title}:`, ...indented(list.items)]);
  return ['', `${title}:`, ...indented([...lead, ...listed])];
}

function linesOf({ subject, headings, rows, footnote }: Table, isComparison: boolean): string[] {
  type Row = Table['rows'][number];
  const columns: Record<string, (row: Row) => string | undefined> = {};
  if (subject) {
    columns[subject.toUpperCase()] = (row) => (row.isFirst ? excerpt(row.subject, 80) : ' ');
  }
  if (isComparison || !subject) columns.CONFIG = ({ config }) => config;
  for (const [index, heading] of headings.entries()) {
    columns[heading.toUpperCase()] = ({ figures }) => figures[index];
  }
  return [...table(rows, columns), ...(footnote ? [footnote] : [])];
}
