import * as z from 'zod';

/** An id that can stand in a path, a key or a file name as it is. */
export const idSchema = z
  .string()
  .max(128)
  .regex(/^(?!\.+$)[\w.~-]+$/, 'must be made of A-Z a-z 0-9 . _ ~ - and not of dots alone');

/** The name of a queue or a capacity. Lease ids and keys join these with `.` and `~`. */
export const nameSchema = z
  .string()
  .max(64)
  .regex(/^[A-Za-z0-9][\w-]*$/, 'must start with a letter or digit, then use A-Z a-z 0-9 _ -')
  // The AWS SDK cannot marshall a map with this key.
  .refine((name) => name !== 'constructor', 'is a reserved word');

/** Free text. Half a surrogate pair is refused: it would be stored and hashed as another text. */
export const textSchema = (maxLength: number) =>
  z
    .string()
    .max(maxLength)
    .refine((text) => text.isWellFormed(), 'must be valid Unicode');

export const userSchema = textSchema(512).min(1);
export const groupsSchema = z.array(textSchema(256).min(1)).max(500);

/** Dremio keeps the attempt in one byte of a query's id. */
export const attemptSchema = z.int().min(0).max(255);

export const workloadClassSchema = z.enum(['REALTIME', 'NRT', 'GENERAL', 'BACKGROUND', 'ADVANCED']);
export type WorkloadClass = z.infer<typeof workloadClassSchema>;
