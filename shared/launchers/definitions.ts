import * as z from 'zod';
import { maxPoolSize, poolNameSchema, subdomainSchema } from '../config/pool-settings.ts';
import { nameSchema, textSchema, userSchema } from '../core/schemas.ts';

/* What the definitions of all kinds of launcher share. Only a deployment writes them. */

/** The engines of one tenant that are kept running. With no user or group, the tenant is the server. */
const warmSchema = z
  .strictObject({
    user: userSchema.optional(),
    group: textSchema(256).min(1).optional(),
    engines: z.int().min(1).max(maxPoolSize).default(1),
    poolName: poolNameSchema.optional(),
    subdomain: subdomainSchema.optional(),
  })
  .refine(({ user, group }) => !user || !group, 'name a user or a group, not both')
  .refine(
    ({ subdomain, poolName, engines }) => !subdomain || (!poolName && engines === 1),
    'a subdomain is one engine, and takes no poolName',
  );

export const warmListSchema = z.array(warmSchema).max(1000).default([]);

export type Warm = z.output<typeof warmSchema>;
export type WarmEngines = z.input<typeof warmSchema>;

export const endpointSchema = textSchema(900).min(1);

const urlSchema = z.string().regex(/^https?:\/\/\S+$/, 'must be an http or https URL');

export const readyUrlSchema = z.union([
  urlSchema,
  z.strictObject({ url: urlSchema, contains: z.string().min(1).optional() }),
]);

/** Definitions by engine type, which may be written in any case. */
export const byEngineType = <Definition extends z.ZodType>(definition: Definition) =>
  z
    .record(nameSchema, definition)
    .refine((all) => {
      const types = Object.keys(all);
      return new Set(types.map((type) => type.toUpperCase())).size === types.length;
    }, 'two engine types differ only in case')
    .transform((all) =>
      Object.fromEntries(Object.entries(all).map(([type, each]) => [type.toUpperCase(), each])),
    );
