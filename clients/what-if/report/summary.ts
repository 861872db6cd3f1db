import type { Change } from '../../../shared/config/config-changes.ts';
import { excerpt } from '../../../shared/core/excerpt.ts';
import { count, plural, share } from '../../../shared/core/quantities.ts';
import { type Figures, unfinished } from './figures.ts';
import type { Outcome } from './outcome.ts';
import { type Report, userNamer } from './report.ts';
import {
  type Shift,
  shiftText,
  unfinishedChange,
  type Verdict,
  verdictOf,
  waitChangeMs,
} from './shift.ts';
import { queries, waitText } from './wording.ts';

/** What a report opens with, as the terminal and the page both show it. */
export interface Summary {
  title: string;
  lead: string[];
  lists: { title: string; items: string[] }[];
}

type Named<Some> = Some & { name: string };
type ByVerdict = Record<Verdict, Named<Shift>[]>;
type Tried = Report['configs'][number];

const mostListed = { changes: 12, subjects: 5 };

const wordsFor: Record<Verdict, [one: string, many: string]> = {
  gains: ['gains', 'gain'],
  loses: ['loses', 'lose'],
  mixed: ['both gains and loses', 'both gain and lose'],
  same: ['fares about the same', 'fare about the same'],
};
const verdicts = Object.keys(wordsFor) as Verdict[];

/** Each later configuration is compared with the first. */
export function summariesOf(report: Report): Summary[] {
  const [first, ...later] = report.configs;
  if (!first) return [];
  const nameOf = userNamer(report);
  const summaries = later.map((tried) => comparison(first, tried, nameOf));
  return later.length > 0
    ? summaries
    : [{ title: `With ${first.name}`, lead: [`Of ${fateText(first.total)}.`], lists: [] }];
}

function comparison(first: Tried, tried: Tried, nameOf: (user: string) => string): Summary {
  const users: ByVerdict = { gains: [], loses: [], mixed: [], same: [] };
  for (const user of shiftsOf(first.users, tried.users)) users[verdictOf(user)].push(user);
  const total = { before: first.total, after: tried.total };
  const userLists = verdicts
    .filter((verdict) => verdict !== 'same')
    .map((verdict) => ({
      title: `Who ${wordsFor[verdict][0]}`,
      items: firstOf(
        largestFirst(users[verdict]),
        mostListed.subjects,
        (user) => `${nameOf(user.name)}: ${shiftText(user)}.`,
      ),
    }));
  const changes = firstOf(tried.changes, mostListed.changes, changeText);
  const lists = [
    {
      title: 'What differs',
      items: changes.length > 0 ? changes : ['Nothing that a replay depends on.'],
    },
    ...userLists,
    { title: 'Queues', items: firstOf(queueTexts(first, tried), mostListed.subjects, String) },
  ];
  return {
    title: `${tried.name}, compared with ${first.name}`,
    lead: [
      ...countTexts(users, tried),
      `Over all queries, ${shiftText(total)}.`,
      ...cautionOf(users, tried.users.length, total),
    ],
    lists: lists.filter(({ items }) => items.length > 0),
  };
}

function countTexts(byVerdict: ByVerdict, { users, total }: Outcome): string[] {
  return verdicts.flatMap((verdict) => {
    const some = byVerdict[verdict];
    if (some.length === 0) return [];
    const sent = some.reduce((sum, { after }) => sum + after.queries, 0);
    const verb = wordsFor[verdict][some.length === 1 ? 0 : 1];
    return `${count(some.length)} of ${plural(users.length, 'user')} ${verb}, with ${count(sent)} of the ${queries(total.queries)}.`;
  });
}

/** The figures of all queries can be those of one busy user, and mislead about everyone else. */
function cautionOf({ gains, loses }: ByVerdict, users: number, total: Shift): string[] {
  const waits = (['mean', 'p50', 'p95', 'p99'] as const).map((each) => waitChangeMs(total, each));
  const changes = [...waits, unfinishedChange(total)];
  const though = (most: string, are: string) => [
    `Most users ${most}, though some figures for all queries are ${are}: in those, a user who sends more counts for more.`,
  ];
  if (gains.length > users / 2 && changes.some((by) => by > 0)) return though('gain', 'worse');
  if (loses.length > users / 2 && changes.some((by) => by < 0)) return though('lose', 'better');
  return [];
}

function queueTexts(first: Tried, tried: Tried): string[] {
  const shifts = shiftsOf(first.queues, tried.queues);
  const inBoth = new Set(shifts.map(({ name }) => name));
  const onlyIn = ({ name: config, queues }: Tried) =>
    queues
      .filter(({ name }) => !inBoth.has(name))
      .map((queue) => `${queue.name} is used only with ${config}: of ${fateText(queue)}.`);
  const changed = shifts.filter(
    (each) => verdictOf(each) !== 'same' || each.before.queries !== each.after.queries,
  );
  return [
    ...largestFirst(changed).map(
      (each) => `${each.name} ${wordsFor[verdictOf(each)][0]}: ${shiftText(each)}.`,
    ),
    ...onlyIn(tried),
    ...onlyIn(first),
  ];
}

function shiftsOf(first: Named<Figures>[], later: Named<Figures>[]): Named<Shift>[] {
  const byName = new Map(first.map((figures) => [figures.name, figures]));
  return later.flatMap((after) => {
    const before = byName.get(after.name);
    return before ? { name: after.name, before, after } : [];
  });
}

function largestFirst(shifts: Named<Shift>[]): Named<Shift>[] {
  const ofUnfinished = (shift: Shift) => Math.abs(unfinishedChange(shift));
  const ofWait = (shift: Shift) => Math.abs(waitChangeMs(shift, 'mean'));
  return shifts.toSorted((a, b) => ofUnfinished(b) - ofUnfinished(a) || ofWait(b) - ofWait(a));
}

function fateText(figures: Figures): string {
  const { waited, stranded, waitMs } = figures;
  const longest = stranded > 0 ? 'some for ever' : `for up to ${waitText(waitMs?.max ?? 0)}`;
  const waits =
    waited + stranded > 0
      ? `${share((waited + stranded) / figures.queries)} wait, ${longest},`
      : 'none waits,';
  const lost = unfinished(figures);
  return `${queries(figures.queries)}, ${waits} and ${lost > 0 ? plural(lost, 'is unfinished', 'are unfinished') : 'all finish'}`;
}

function changeText({ path, from, to }: Change): string {
  const shown = (value: unknown) => excerpt(JSON.stringify(value), 160) ?? 'not set';
  return `${path}: ${shown(from)} → ${shown(to)}`;
}

function firstOf<Item>(items: Item[], most: number, text: (item: Item) => string): string[] {
  const rest = items.length > most ? [`And ${count(items.length - most)} more.`] : [];
  return [...items.slice(0, most).map(text), ...rest];
}
