import * as z from 'zod';
import { nameSchema, textSchema, workloadClassSchema } from '../core/schemas.ts';

export const weekdays = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

/** A list that matches by any member. One value may be written without the brackets. */
const anyOf = <Member extends z.ZodType>(member: Member) =>
  z
    .preprocess(
      (value: z.input<Member> | z.input<Member>[]) => (Array.isArray(value) ? value : [value]),
      z.array(member).min(1).max(1000),
    )
    .optional();

/** Neither of these would ever match what its author meant. */
const text = anyOf(
  textSchema(512)
    .refine(
      (value) => !/\p{Cc}/u.test(value),
      'holds a control character. Write a backslash as \'CORP\\ann\' or "CORP\\\\ann"',
    )
    .refine((value) => !/^[“‘„].*[”’“]$/.test(value), 'is in curly quotes. Type straight ones'),
);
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
    name: textSchema(128)
      .min(1)
      .refine(
        (name) => name !== 'direct' && !name.startsWith('built-in:'),
        'is what the history shows where no rule of yours decided; choose another',
      ),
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

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}
