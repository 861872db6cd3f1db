import * as z from 'zod';
import { compiled, type Pattern } from '../core/pattern.ts';
import { nameSchema, textSchema, workloadClassSchema } from '../core/schemas.ts';
import { weekdays } from '../core/time-zone.ts';

/** Matching takes time in proportion to this, in RE2's instructions: about one for each character. */
const maxSizeOfPatterns = 20_000;

/** A list, in which one value may be written without the brackets. */
const listOf = <Member extends z.ZodType>(member: Member) =>
  z
    .preprocess(
      (value: z.input<Member> | z.input<Member>[]) => (Array.isArray(value) ? value : [value]),
      z.array(member).min(1).max(1000),
    )
    .optional();

const pattern = z.strictObject({
  pattern: textSchema(2048).describe("A regular expression in RE2's syntax, for the whole text."),
});
const text = listOf(z.union([textSchema(512), pattern], 'must be a text, or { pattern: TEXT }'));
const amount = z.number().min(0).optional();
const timeOfDay = '(?:[01]?\\d|2[0-4])(?::[0-5]\\d)?';

const conditionSchema = z
  .strictObject({
    user: text,
    group: text,
    workloadClass: listOf(workloadClassSchema),
    queryType: text,
    source: text,
    tag: text.describe('Matches a query with any one of these tags.'),
    allTags: text.describe('Matches a query with every one of these tags.'),
    label: text,
    engine: text,
    minCost: amount.describe('Matches this cost and above.'),
    maxCost: amount.describe('Matches this cost and below.'),
    minExpectedSeconds: amount.describe('Matches this expected time and above.'),
    maxExpectedSeconds: amount.describe('Matches this expected time and below.'),
    days: listOf(z.string().toLowerCase().pipe(z.enum(weekdays))),
    hours: listOf(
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
  for (const [key, value] of textsIn(when)) {
    const written = typeof value === 'string' ? value : value.pattern;
    if (/\p{Cc}/u.test(written)) {
      const fix = String.raw`Write a backslash as 'CORP\ann' or "CORP\\ann"`;
      yield [['when', key], `holds a control character. ${fix}`];
    }
    if (/^[“‘„].*[”’“]$/.test(written))
      yield [['when', key], 'is in curly quotes. Type straight ones'];
  }
}

/** The patterns that are not valid, and the first at which they are too large together. */
export function* patternFaults(
  rules: Rule[],
): Generator<[path: (string | number)[], cause: string]> {
  let size = 0;
  for (const [index, { when }] of rules.entries()) {
    for (const [key, value] of textsIn(when)) {
      if (typeof value === 'string') continue;
      const path = [index, 'when', key];
      try {
        size += compiled(value).programSize();
      } catch (error) {
        const syntax = "Patterns use RE2's syntax, which has no lookaround or backreferences";
        yield [path, `${(error as Error).message.replace('(?s)', '')}. ${syntax}`];
      }
      if (size <= maxSizeOfPatterns) continue;
      const cause = `the patterns up to here take ${size} instructions, and the limit is ${maxSizeOfPatterns}`;
      yield [path, `${cause}. Use plain names, or smaller counts in {n}`];
      return;
    }
  }
}

/** The keys whose lists hold names and patterns. */
export const textKeys = [
  'user',
  'group',
  'source',
  'queryType',
  'tag',
  'allTags',
  'label',
  'engine',
] as const;

export function* textsIn(when: Condition): Generator<[key: string, value: string | Pattern]> {
  for (const key of textKeys) for (const value of when[key] ?? []) yield [key, value];
}

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}
