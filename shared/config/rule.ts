import * as z from 'zod';
import { nameSchema, textSchema, workloadClassSchema } from '../core/schemas.ts';
import { weekdays } from '../core/time-zone.ts';

/** A list that matches by any member. One value may be written without the brackets. */
const anyOf = <Member extends z.ZodType>(member: Member) =>
  z
    .preprocess(
      (value: z.input<Member> | z.input<Member>[]) => (Array.isArray(value) ? value : [value]),
      z.array(member).min(1).max(1000),
    )
    .optional();

const text = anyOf(textSchema(512));
const cost = z.number().min(0).optional();
const timeOfDay = '(?:[01]?\\d|2[0-4])(?::[0-5]\\d)?';

const conditionSchema = z
  .strictObject({
    user: text,
    group: text,
    workloadClass: anyOf(workloadClassSchema),
    queryType: text,
    tag: text,
    label: text,
    engine: text,
    minCost: cost.describe('Matches this cost and above.'),
    maxCost: cost.describe('Matches this cost and below.'),
    days: anyOf(z.string().toLowerCase().pipe(z.enum(weekdays))),
    hours: anyOf(
      z.string().regex(new RegExp(`^${timeOfDay} ?- ?${timeOfDay}$`), 'must read like 09:00-17:30'),
    ).describe('From a time up to, but not including, another. `22:00-06:00` spans midnight.'),
    timeZone: z.string().refine(isTimeZone, 'must be an IANA name, like Europe/Paris').optional(),
  })
  .refine((when) => when.timeZone !== undefined || (!when.days && !when.hours), {
    path: ['timeZone'],
    error: 'is needed with days or hours, since servers have no local time',
  });

export const ruleSchema = z
  .strictObject({
    name: textSchema(128).min(1),
    when: conditionSchema.default({}),
    queue: nameSchema.optional().describe('Without it, the built-in rules choose the queue.'),
    priority: z
      .int()
      .min(-999)
      .max(999)
      .optional()
      .describe('Higher goes first. The default is 0.'),
    reject: textSchema(500).min(1).optional().describe('Refuses the query with this message.'),
  })
  .refine(
    ({ queue, priority, reject }) =>
      (reject === undefined) === (queue !== undefined || priority !== undefined),
    'needs either `reject`, or `queue` or `priority`',
  );

export type Rule = z.output<typeof ruleSchema>;
export type Condition = Rule['when'];

/** What is wrong with a rule that has the right shape. */
export function* ruleFaults({ name, when }: Rule): Generator<[path: string[], cause: string]> {
  if (name === 'direct' || name.startsWith('built-in:')) {
    yield [['name'], 'is what the history shows where no rule of yours decided; choose another'];
  }
  // Neither of these would ever match what its author meant.
  for (const [key, values] of Object.entries(when)) {
    const has = (pattern: RegExp) => [values].flat().some((value) => pattern.test(String(value)));
    if (has(/\p{Cc}/u)) {
      const fix = String.raw`Write a backslash as 'CORP\ann' or "CORP\\ann"`;
      yield [['when', key], `holds a control character. ${fix}`];
    }
    if (has(/^[“‘„].*[”’“]$/)) yield [['when', key], 'is in curly quotes. Type straight ones'];
  }
}

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}
