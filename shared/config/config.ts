import * as z from 'zod';
import { nameSchema } from '../core/schemas.ts';
import { bundleSettingsSchema } from './bundle-settings.ts';
import { capacityFaults, rootCapacityOf } from './capacities.ts';
import { poolSettingsSchema } from './pool-settings.ts';
import {
  capacitySchema,
  maxSlotsInGate,
  type QueueSettings,
  queuesSchema,
} from './queue-settings.ts';
import { patternFaults, ruleFaults, ruleSchema } from './rule.ts';

/** A document's shape. One that is stored is held to no more, so it opens whatever checks are added. */
export const documentSchema = z.strictObject({
  costThreshold: z.number().min(0).default(30_000_000).describe('A cost above this is large.'),
  slowSeconds: z
    .number()
    .min(0)
    .default(10)
    .describe('A query expected to run for longer is large.'),
  queues: queuesSchema.prefault({}),
  capacities: z.record(nameSchema, capacitySchema).default({}),
  rules: z.array(ruleSchema).max(1000).default([]),
  pools: poolSettingsSchema.prefault({}),
  bundles: bundleSettingsSchema.prefault({}),
});

/** The configuration document. Parsing fills in every default. */
export const configSchema = documentSchema.superRefine((config, context) => {
  for (const [path, message] of contradictions(config)) {
    context.addIssue({ code: 'custom', path, message });
  }
});

export type Config = z.output<typeof documentSchema>;
export type ConfigDocument = z.input<typeof documentSchema>;

/** Looks a queue up by a name that a caller chose, which may be `constructor`. */
export function queueSettings(config: Config, queue: string): QueueSettings | undefined {
  return Object.hasOwn(config.queues, queue) ? config.queues[queue] : undefined;
}

function* contradictions(config: Config): Generator<[path: (string | number)[], cause: string]> {
  // Lambda's reply holds the document as a JSON string, and one that is larger could not be read.
  if (new TextEncoder().encode(JSON.stringify(JSON.stringify(config))).length > 6_000_000) {
    yield [[], 'the document holds at most 6 MB with its defaults, in which a quote counts twice'];
  }
  for (const [name, queue] of Object.entries(config.queues)) {
    const badName = nameSchema.safeParse(name).error?.issues[0];
    if (badName) yield [['queues', name], badName.message];
    if (rootCapacityOf(config, name) === undefined) {
      if (queue.limit > maxSlotsInGate) {
        yield [['queues', name, 'limit'], `at most ${maxSlotsInGate}; use several queues for more`];
      }
    } else if (queue.enforce === false) {
      yield [['queues', name, 'enforce'], 'a queue that shares a capacity must be enforced'];
    } else if (queue.lookahead !== undefined) {
      yield [
        ['queues', name, 'lookahead'],
        'set it on the outermost capacity that this queue shares',
      ];
    }
  }
  yield* capacityFaults(config);
  for (const [path, cause] of patternFaults(config.rules)) yield [['rules', ...path], cause];
  const ruleNames = new Set<string>();
  for (const [index, rule] of config.rules.entries()) {
    const { name, queue } = rule;
    for (const [path, cause] of ruleFaults(rule)) yield [['rules', index, ...path], cause];
    if (ruleNames.has(name)) yield [['rules', index, 'name'], `another rule is named ${name}`];
    if (queue !== undefined && !queueSettings(config, queue)) {
      yield [['rules', index, 'queue'], `there is no queue named ${queue}`];
    }
    ruleNames.add(name);
  }
}
