import * as z from 'zod';
import { groupsSchema, userSchema } from '../core/schemas.ts';

/** Fields that several routes share. */

export const onBehalfOf = {
  user: userSchema.optional().describe('Services only: the user that this is for.'),
  groups: groupsSchema.optional().describe("Services only: that user's groups."),
};

export const waitSeconds = z
  .number()
  .min(0)
  .max(25)
  .default(20)
  .describe('How long this call may be held open.');

export const paging = {
  limit: z.coerce.number<number>().int().min(1).max(500).default(100),
  cursor: z.string().max(4000).optional().describe('The `nextCursor` of the page before.'),
};

export const nextCursor = z.string().optional().describe('Absent on the last page.');

export const flag = z.stringbool().default(false);

export const timestamp = z.iso.datetime();

export const dateOrTime = z.union(
  [z.iso.datetime({ offset: true }), z.iso.date()],
  'must be a date or a time with a zone, such as 2027-01-31 or 2027-01-31T09:00:00Z',
);

export const problemSchema = z.object({
  title: z.string(),
  status: z.int(),
  code: z.string().describe('Stable: branch on this.'),
  detail: z.string().describe('The cause, and what to do.'),
});

export const heldBySchema = z.object({
  kind: z.enum(['pause', 'user', 'queue', 'capacity']).describe('`user` is a `perUserLimit`.'),
  name: z.string().describe("The queue's or the capacity's."),
  limit: z.int(),
  behindOthers: z
    .boolean()
    .optional()
    .describe('True if the limit has room for it, but others are ahead, such as a wide lease.'),
});

/** The limit that holds a waiter, in words and as data. */
export const waitReasonSchema = z.object({
  reason: z.string().describe('The limit that holds it, in words.'),
  heldBy: heldBySchema.optional().describe('The same, as data.'),
});

export type WaitReason = z.output<typeof waitReasonSchema>;
export type HeldBy = z.output<typeof heldBySchema>;

/** Each slot of a lease is named in the one write that gives it its place. */
export const maxSlotsInLease = 50;
