import { type UsageOrder, usageOrderNames } from '../../../../shared/api/usage-orders.ts';
import type { Dimension } from '../../../../shared/usage/tallies/cells.ts';
import { spanMs } from '../../../../shared/usage/tallies/periods.ts';
import { href, type Query } from '../route.ts';

/** What the address of the Usage view asks. */
export interface Question {
  /** The address's query, from which links to other questions start. */
  query: Query;
  by: Dimension;
  sort: UsageOrder;
  step: (typeof steps)[number];
}

export const dimensions = { user: 'User', queue: 'Queue', shape: 'Shape' };

const { minute, hour, day } = spanMs;
const longestStep = { name: 'day (UTC)', ms: day, upToMs: Infinity };

/** A step of under an hour reads the rollup of each minute, so only a short period gets one. */
const steps = [
  { name: 'minute', ms: minute, upToMs: 2 * hour },
  { name: '5 minutes', ms: 5 * minute, upToMs: 6 * hour },
  { name: 'hour', ms: hour, upToMs: 4 * day },
  { name: '3 hours', ms: 3 * hour, upToMs: 8 * day },
  longestStep,
];

export function questionOf(query: Query): Question {
  const lengthMs = query.from ? endOf(query) - Date.parse(query.from) : day;
  return {
    query,
    by: query.by === 'queue' || query.by === 'shape' ? query.by : 'user',
    sort: usageOrderNames.find((name) => name === query.sort) ?? 'slot-time',
    step: steps.find(({ upToMs }) => lengthMs <= upToMs) ?? longestStep,
  };
}

export const endOf = ({ before }: Query) => Date.parse(before ?? '') || Date.now();

export function hrefWith({ query }: Question, changes: Query): string {
  return href('usage', undefined, { ...query, page: undefined, ...changes });
}

const partsOf: Record<Dimension, Dimension[]> = {
  user: ['shape', 'queue'],
  queue: ['user', 'shape'],
  shape: ['user', 'queue'],
};

/** Opens one row: a user's shapes, a queue's users or a shape's users, unless a filter names one. */
export function hrefOfRow(question: Question, key: string): string {
  const { by, query } = question;
  return hrefWith(question, { [by]: key, by: partsOf[by].find((part) => !query[part]) ?? by });
}
