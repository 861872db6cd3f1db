import { useRef } from 'preact/hooks';
import { waitTimeMs } from '../../../../shared/api/usage-orders.ts';
import type { Usage } from '../../../../shared/api/usage-routes.ts';
import { gapsOf } from '../../../../shared/usage/reports/gaps.ts';
import { spanMs } from '../../../../shared/usage/tallies/periods.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { count, duration, moment } from '../format.ts';
import type { Query } from '../route.ts';
import { Facts } from '../ui/facts.tsx';
import { LongText } from '../ui/long-text.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useLive } from '../use-live.ts';
import { hrefWith, type Question, questionOf } from './question.ts';
import { chartedRows } from './rows.ts';
import { UsageCharts } from './usage-charts.tsx';
import { UsageFilters } from './usage-filters.tsx';
import { UsageTable } from './usage-table.tsx';

interface Answer {
  question: Question;
  usage: Usage;
}

export function UsageView(props: { query: Query; viewer: Viewer; queueNames: string[] }) {
  const { query, viewer, queueNames } = props;
  const question = questionOf(query);
  const live = useLive(
    hrefWith(question, {}),
    (options) => ask(question, options),
    // A long period is much to read, and changes little in a minute.
    Math.max(spanMs.minute, question.step.ms / 60),
  );
  // The last answer stays, dimmed, until the next comes. So the page keeps its focus and its scroll.
  const last = useRef<Answer | undefined>(undefined);
  const isLoading = !live.value && !live.error;
  if (!isLoading) last.current = live.value;

  return (
    <div class="stack">
      <header class="heading">
        <h1>Usage</h1>
        <span class="muted">{scopeOf(question, viewer)}</span>
      </header>
      <UsageFilters {...{ question, viewer, queueNames }} />
      <div class="stack usage" aria-busy={isLoading}>
        <Loaded live={{ ...live, value: last.current }}>
          {(answer) => <Answered {...answer} asked={question} />}
        </Loaded>
      </div>
    </div>
  );
}

async function ask(question: Question, options: { signal: AbortSignal }): Promise<Answer> {
  const { by, sort, step, query } = question;
  const { from, before, user, queue, shape } = query;
  if (Date.parse(from ?? '') > Date.parse(before ?? '')) {
    throw new Error('From is later than Before.');
  }
  // Each shape's text is an item to read.
  const limit = by === 'shape' ? 200 : 1000;
  const series = { step: `${step.ms / spanMs.minute}m`, briefRows: chartedRows };
  const input = { from, to: before, by, sort, user, queue, shape, limit, ...series };
  return { question, usage: await api.getUsage(input, options) };
}

function scopeOf({ by, query }: Question, { role }: Viewer): string {
  if (role !== 'user') return 'Who used the slots, and who waited';
  const isOfAll = by === 'queue' && !query.user && !query.shape;
  return isOfAll ? "The queues' totals, over all users" : 'Your own queries';
}

function Answered({ question, usage, asked }: Answer & { asked: Question }) {
  const { total, shapeText } = usage;
  const { from, shape } = question.query;
  return (
    <>
      {gapsOf(usage, from, moment).map((gap) => (
        <p key={gap} class="notice warn">
          {gap}
        </p>
      ))}
      {shape && (
        <Panel
          title="Only this shape"
          note={shape}
          tools={<a href={hrefWith(question, { shape: undefined })}>Show every shape</a>}
        >
          {shapeText && <LongText text={shapeText} />}
        </Panel>
      )}
      {usage.rows.length === 0 ? (
        <div class="panel">
          <Empty title="No such query ended in this period" />
        </div>
      ) : (
        <>
          <section class="panel totals" aria-label="Totals">
            <Facts
              class="grid"
              facts={{
                Queries: count(total.queries),
                'Slot time': duration(total.slotSeconds * 1000),
                'Wait time': duration(waitTimeMs(total)),
                'Longest wait': duration(total.waitMs.max),
                Failed: count(total.failed),
                Canceled: count(total.canceled),
                Unserved: count(total.unserved),
              }}
            />
          </section>
          <UsageCharts {...{ question, usage }} />
          <UsageTable {...{ question, usage }} askedSort={asked.sort} />
        </>
      )}
      <small class="muted">
        A query counts when it ends, and can take two minutes to show. Those that run or wait now
        are not here yet. Unserved queries never got a slot, and count in no other figure. Most
        queries on a gateway's kept slots count here, but have no job.
      </small>
    </>
  );
}
