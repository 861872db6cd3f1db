import * as z from 'zod';
import { parse } from '../../../shared/core/parse.ts';

/** Trino's `resource-groups.json`. Keys that are not named here are kept, so that they can be listed. */
export function readResourceGroups(document: unknown): ResourceGroups {
  if (typeof document !== 'object' || document === null || !('rootGroups' in document)) {
    throw new Error('It has no "rootGroups", so it is not a resource-groups.json of Trino.');
  }
  const { rootGroups, selectors, ...others } = parse(fileSchema, withoutNulls(document));
  return { roots: groupsUnder('', rootGroups), selectors, others };
}

export interface ResourceGroups {
  roots: Group[];
  selectors: Selector[];
  others: Record<string, unknown>;
}

export interface Group {
  name: string;
  /** As selectors name it, such as `global.adhoc`. */
  path: string;
  limit: number;
  maxQueued: number;
  policy?: z.output<typeof policy>;
  weight?: number;
  subGroups: Group[];
  /** The settings that have no counterpart in Sluice. */
  others: Record<string, unknown>;
}

export type Selector = z.output<typeof selectorSchema>;

const maxNesting = 40;

/** Trino reads a number in quotes, which is how templates often write one. */
const whole = (min: number) =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value),
    z.int().min(min),
  );

const policy = z
  .string()
  .toLowerCase()
  .pipe(z.enum(['fair', 'weighted', 'weighted_fair', 'query_priority']));

const groupSchema = z.looseObject({
  name: z.string().regex(/^[^.]+$/, 'must not be empty or hold a dot'),
  hardConcurrencyLimit: whole(0).optional(),
  maxRunning: whole(0).optional(),
  maxQueued: whole(0).default(0),
  schedulingPolicy: policy.optional(),
  schedulingWeight: whole(1).optional(),
  get subGroups() {
    return z.array(groupSchema).optional();
  },
});

const secondsIn = { ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600, d: 86_400 };
const duration = /^\s*(\d+(?:\.\d+)?)\s*(ns|us|ms|s|m|h|d)\s*$/;
const seconds = z
  .string()
  .regex(duration, 'must be a duration, such as 30s or 5m')
  .transform((text) => {
    const [, amount, unit] = duration.exec(text) ?? [];
    return Number(amount) * secondsIn[unit as keyof typeof secondsIn];
  });

const selectorSchema = z.looseObject({
  group: z.string(),
  user: z.string().optional(),
  originalUser: z.string().optional(),
  authenticatedUser: z.string().optional(),
  userGroup: z.string().optional(),
  source: z.string().optional(),
  queryType: z.string().toUpperCase().optional(),
  clientTags: z.array(z.string()).optional(),
  selectorResourceEstimate: z
    .looseObject({
      executionTime: z.strictObject({ min: seconds, max: seconds }).partial().optional(),
    })
    .optional(),
});

const fileSchema = z.looseObject({
  rootGroups: z.array(groupSchema).min(1),
  // One more rule refuses what no selector matches.
  selectors: z.array(selectorSchema).max(999),
});

function groupsUnder(parent: string, specs: z.output<typeof groupSchema>[] = []): Group[] {
  const names = new Set<string>();
  return specs.map((spec) => {
    const { name, maxQueued, schedulingPolicy, schedulingWeight, subGroups, ...rest } = spec;
    const path = parent + name;
    const limitKey =
      spec.hardConcurrencyLimit === undefined ? 'maxRunning' : 'hardConcurrencyLimit';
    const { [limitKey]: _, ...others } = rest;
    const limit = spec[limitKey];
    if (limit === undefined) throw new Error(`The group ${path} has no hardConcurrencyLimit.`);
    if (names.has(name)) throw new Error(`Two groups are named ${path}.`);
    names.add(name);
    const scheduling = { policy: schedulingPolicy, weight: schedulingWeight };
    const below = groupsUnder(`${path}.`, subGroups);
    return { name, path, limit, maxQueued, ...scheduling, subGroups: below, others };
  });
}

/** To Trino, a setting of `null` is one that is left out. */
function withoutNulls(value: unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth > maxNesting) throw new Error(`It is nested more than ${maxNesting} deep.`);
  if (Array.isArray(value)) return value.map((each) => withoutNulls(each, depth + 1));
  const given = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(given.map(([key, each]) => [key, withoutNulls(each, depth + 1)]));
}
