import { isDeepStrictEqual } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { type Config, documentSchema } from './config.ts';

/** A document as the table and a template hold it. */
export function packConfig(config: Config): Buffer {
  return gzipSync(storedJson(config));
}

/** The document that was packed, which a later release may have written. */
export function unpackConfig(packed: Uint8Array): unknown {
  return JSON.parse(gunzipSync(packed).toString());
}

/**
 * The text that a document is stored as. A setting that came after the first release is left out while
 * it has its default, since that release refuses a key that it does not know. So a new setting needs
 * nothing but its schema, and changes the text of no document that does not use it.
 */
export function storedJson(config: Config, schema: z.ZodType = documentSchema): string {
  return JSON.stringify(withoutLaterDefaults(schema, config, ''));
}

/** The paths of the defaults that the first release stores. Never add to these. */
const firstDefaults = [
  /^\/(costThreshold|queues|capacities|rules|pools|bundles)$/,
  /^\/queues\/(REFLECTION_)?(SMALL|LARGE)(\/limit|\/queueTimeoutSeconds)?$/,
  /^\/rules\/\d+\/when$/,
  /^\/pools\/(size|sizeThreshold|name|policy|targetSessions|ignoreSubdomain|users)$/,
  /^\/pools\/(maxEnginesPerUser|maxSessionsPerEngine)$/,
  /^\/pools\/(launchTimeout|heartbeatTimeout|sessionTtl|idleTimeout|maxLifetime|drainTimeout)Seconds$/,
  /^\/bundles\/(downloads|minRedaction)$/,
];

function withoutLaterDefaults(schema: unknown, value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    return value.map((each, i) => withoutLaterDefaults(partOf(schema, ''), each, `${path}/${i}`));
  }
  const kept = Object.entries(value).flatMap(([key, each]) => {
    const [part, at] = [partOf(schema, key), `${path}/${key}`];
    const isDefault = part && isDeepStrictEqual(each, z.safeParse(part, undefined).data);
    if (isDefault && !firstDefaults.some((first) => first.test(at))) return [];
    return [[key, withoutLaterDefaults(part, each, at)]];
  });
  return Object.fromEntries(kept);
}

/** The schema of a list's members, or of one key of an object. */
function partOf(schema: unknown, key: string): z.core.$ZodType | undefined {
  if (schema instanceof z.ZodArray) return schema.element;
  if (schema instanceof z.ZodRecord) return schema.valueType;
  if (schema instanceof z.ZodObject) {
    return Object.hasOwn(schema.shape, key) ? schema.shape[key] : schema.def.catchall;
  }
  if (schema instanceof z.ZodPipe) return partOf(schema.out, key);
  const isWrapper = schema instanceof z.ZodType && 'unwrap' in schema;
  return isWrapper ? partOf((schema as z.ZodOptional).unwrap(), key) : undefined;
}
