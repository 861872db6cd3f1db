import { waitTimeMs } from '../../../../shared/api/usage-orders.ts';
import type { Usage } from '../../../../shared/api/usage-routes.ts';
import { roundDuration } from '../../../../shared/core/axis.ts';
import { duration, moment } from '../format.ts';
import { Panel } from '../ui/panel.tsx';
import { amountsOf, Bars, stepsOf } from './bars.tsx';
import { instant } from './period.tsx';
import { hrefWith, type Question } from './question.ts';
import { chartedRows, nameOf, toneOfRow } from './rows.ts';

export function UsageCharts(props: { question: Question; usage: Usage }) {
  const { question, usage } = props;
  const names = usage.rows.slice(0, chartedRows).map((row) => nameOf(row, question.by));
  if (usage.rows.length > chartedRows) names.push('All others');
  return (
    <div class="usage-charts">
      <OverTime {...props} title="Slot time" figure="slotSeconds" />
      <OverTime {...props} title="Wait time" figure="waitSeconds" />
      <ul class="legend">
        {names.map((name, rank) => (
          <li key={rank} class={toneOfRow(rank)} title={name}>
            <bdi class="clip">{name}</bdi>
          </li>
        ))}
      </ul>
    </div>
  );
}

function OverTime(props: {
  title: string;
  question: Question;
  usage: Usage;
  figure: 'slotSeconds' | 'waitSeconds';
}) {
  const { title, question, usage, figure } = props;
  const { step } = question;
  const steps = stepsOf(usage, step.ms);
  const totals = amountsOf(usage.total.series, steps, (point) =>
    figure === 'slotSeconds' ? point.slotSeconds * 1000 : waitTimeMs(point),
  );
  const charted = usage.rows
    .slice(0, chartedRows)
    .map(({ briefSeries }) => amountsOf(briefSeries, steps, (point) => point[figure] * 1000));
  const rest = totals.map((total, at) =>
    charted.reduce((left, own) => left - (own[at] ?? 0), total),
  );
  const stacked = usage.rows.length > chartedRows ? [...charted, rest] : charted;
  const layers = stacked.map((amounts, rank) => ({ tone: toneOfRow(rank), amounts }));
  const top = roundDuration(Math.max(...totals, 2));
  const [from, to] = [Date.parse(usage.from), Date.parse(usage.to)];
  return (
    <Panel title={title} note={`of queries that ended, by ${step.name}`}>
      <div class="over-time">
        <div class="amounts">
          <small>{duration(top)}</small>
          <small>{duration(top / 2)}</small>
          <small>0</small>
        </div>
        <Bars layers={layers} top={top} />
        {/* These are for a pointer. The fields of the period do the same for a keyboard. */}
        <div class="steps" aria-hidden="true">
          {steps.map((at, index) => {
            const start = instant(Math.max(at, from));
            const before = instant(Math.min(at + step.ms, to));
            const label = `From ${moment(start)}: ${duration(totals[index] ?? 0)}`;
            const link = hrefWith(question, { from: start, before });
            return (
              <a key={at} href={link} title={label} tabIndex={-1}>
                <span hidden>{label}</span>
              </a>
            );
          })}
        </div>
        <div class="times">
          <small>{moment(usage.from)}</small>
          <small>{moment(usage.to)}</small>
        </div>
      </div>
    </Panel>
  );
}
