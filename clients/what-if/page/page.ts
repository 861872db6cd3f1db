import { curvePercents, type SlotFigures } from '../report/outcome.ts';
import { headline, type Report, remarksOf } from '../report/report.ts';
import { type Summary, summariesOf } from '../report/summary.ts';
import { type Row, rowsOf, type Table, tablesOf } from '../report/tables.ts';
import { type ChartLine, chart } from './chart.ts';
import { html, type Markup } from './markup.ts';
import { style } from './style.ts';

const mostCharted = 24;

/** The report as one page, which has no script and loads nothing. */
export function pageOf(report: Report, mostUsers = 100): string {
  const tables = tablesOf(report, mostUsers);
  const isOfUsers = ({ subject }: Table) => subject === 'User';
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Sluice what-if: ${report.configs.map(({ name }) => name).join(', ')}</title>
${style}
<main>
<h1>What if</h1>
<p class="quiet">${headline(report)}, replayed by Sluice.</p>
${summariesOf(report).map(summarySection)}
<ul class="remarks">${remarksOf(report).map((remark) => html`<li>${remark}</li>`)}</ul>
${tables.filter((table) => !isOfUsers(table)).map(tableSection)}
${waitSection(report)}
${timeSections(report)}
${tables.filter(isOfUsers).map(tableSection)}
</main>
</html>
`.text;
}

function summarySection({ title, lead, lists }: Summary): Markup {
  const listOf = (list: Summary['lists'][number]) =>
    html`<div><h3>${list.title}</h3><ul>${list.items.map((item) => html`<li>${item}</li>`)}</ul></div>`;
  return html`<section class="summary">
<h2>${title}</h2>
${lead.map((sentence) => html`<p>${sentence}</p>`)}
<div class="lists">${lists.map(listOf)}</div>
</section>`;
}

function tableSection({ title, subject, headings, rows, footnote }: Table): Markup {
  const rowOf = (row: Table['rows'][number]) => html`<tr class="${row.isFirst && 'first'}">
${subject !== undefined && html`<th scope="row" title="${row.wholeName}"><bdi>${row.subject}</bdi></th>`}
<td class="name">${key(row.series, row.config)}</td>
${row.figures.map((cell = '–', at) => html`<td data-label="${headings[at]}" class="${/^(0%?|–)$/.test(cell) && 'quiet'}">${cell}</td>`)}
</tr>`;
  return html`<section>
<h2>${title}</h2>
<div class="scroll" tabindex="0" role="region" aria-label="${title}"><table>
<thead><tr>${subject !== undefined && html`<th class="name">${subject}</th>`}
<th class="name">Configuration</th>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead>
<tbody>${rows.map(rowOf)}</tbody>
</table></div>
${footnote !== undefined && html`<p class="quiet">${footnote}</p>`}
</section>`;
}

function waitSection(report: Report): Markup {
  const lines = report.configs.map(({ waitCurveMs }, series): ChartLine => {
    const last = curvePercents.length - 1;
    return { series, points: waitCurveMs.map((ms, step) => [step / last, ms]) };
  });
  const xLabels = ['p0', 'p90', 'p99', 'p99.9'];
  return html`<section>
<header><h2>Waits</h2>${legend(report.configs.map(({ name }, series) => ({ config: name, series })))}</header>
${chart({ title: 'Wait by percentile, over all queries', lines, xLabels, scale: 'time' })}
</section>`;
}

/** The busiest queues and capacities over time, all on one axis. */
function timeSections(report: Report): Markup[] {
  const spanMs = Math.max(...report.configs.map((outcome) => outcome.spanMs), 1);
  const xLabels = timeLabels(Date.parse(report.log.from), spanMs);
  const named = (kind: string) => (slots: SlotFigures) => ({
    ...slots,
    name: `${kind} ${slots.name}`,
  });
  const rows = rowsOf(report, ({ queues, capacities }) => [
    ...queues.map(named('Queue')),
    ...capacities.map(named('Capacity')),
  ]);
  const busiestFirst = rows.toSorted((a, b) => b.figures.slotMs - a.figures.slotMs);
  const subjects = [...new Set(busiestFirst.map(({ subject }) => subject))].slice(0, mostCharted);

  return subjects.map((subject) => {
    const own = rows.filter((row) => row.subject === subject);
    const over = (title: string, measure: Measure) => {
      const lines = own.map(lineOf(measure, spanMs));
      return chart({
        title,
        lines,
        xLabels,
        scale: measure === 'longestWaitMs' ? 'time' : 'count',
      });
    };
    return html`<section>
<header><h2>${subject}</h2>${legend(own)}</header>
<div class="charts">
${over('Mean slots in use (dotted: the limit)', 'running')}
${over('Mean queries waiting', 'queued')}
${over('Longest wait, by time of arrival', 'longestWaitMs')}
</div>
</section>`;
  });
}

type Measure = 'running' | 'queued' | 'longestWaitMs';

function lineOf(measure: Measure, spanMs: number) {
  return ({ series, figures: { timeline, limit } }: Row<SlotFigures>): ChartLine => ({
    series,
    points: timeline[measure].map((y, step) => [((step + 0.5) * timeline.stepMs) / spanMs, y]),
    limit: measure === 'running' ? limit : undefined,
  });
}

function timeLabels(from: number, spanMs: number): string[] {
  const [start, end] = spanMs > 86_400_000 ? [5, 16] : [11, spanMs > 600_000 ? 16 : 19];
  const label = (part: number) =>
    new Date(from + part * spanMs).toISOString().slice(start, end).replace('T', ' ');
  return [label(0), label(0.5), `${label(1)} UTC`];
}

function legend(rows: Pick<Row, 'config' | 'series'>[]): Markup {
  return html`<p class="legend">${rows.map(({ series, config }) => key(series, config))}</p>`;
}

function key(series: number, name: string): Markup {
  return html`<span class="key s${series}">${name}</span>`;
}
