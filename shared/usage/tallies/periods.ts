/** The lengths of the periods that have a rollup, longest first. Days are UTC's. */
export const spanMs = { day: 86_400_000, hour: 3_600_000, minute: 60_000 } as const;

export type Span = keyof typeof spanMs;
const spans = Object.keys(spanMs) as Span[];

export interface Period {
  span: Span;
  startsAt: number;
}

export const roundDown = (time: number, stepMs: number) => Math.floor(time / stepMs) * stepMs;
export const roundUp = (time: number, stepMs: number) => Math.ceil(time / stepMs) * stepMs;

/** The day, the hour and the minute that a time is in. */
export function periodsAround(time: number): Period[] {
  return spans.map((span) => ({ span, startsAt: roundDown(time, spanMs[span]) }));
}

/** The fewest periods that make up a stretch of whole minutes. */
export function periodsBetween(from: number, to: number): Period[] {
  const periods: Period[] = [];
  for (let startsAt = from; startsAt < to; ) {
    const fits = (span: Span) => startsAt % spanMs[span] === 0 && startsAt + spanMs[span] <= to;
    const span = spans.find(fits) ?? 'minute';
    periods.push({ span, startsAt });
    startsAt += spanMs[span];
  }
  return periods;
}

/** Such as `hour-2027-01-31T0900`. */
export function periodName({ span, startsAt }: Period): string {
  return `${span}-${new Date(startsAt).toISOString().slice(0, 16).replace(':', '')}`;
}
