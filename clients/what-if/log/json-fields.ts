import * as z from 'zod';

/** A number from 0. Tools that rewrite JSON may quote it, and Java quotes `Infinity`. */
export const amount = z.union(
  [
    z.number().min(0),
    z.literal(Infinity).transform(() => Number.MAX_VALUE),
    z
      .string()
      .regex(/^(\d+(\.\d+)?(e[+-]?\d+)?|Infinity)$/i)
      .transform((text) => Math.min(Number(text), Number.MAX_VALUE)),
  ],
  'must be a number from 0',
);

/** A field that may be missing or `null`. */
export const optional = <Schema extends z.ZodType>(schema: Schema) =>
  schema.nullish().transform((value) => value ?? undefined);

export const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
