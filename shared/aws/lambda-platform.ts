import { readFileSync } from 'node:fs';
import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics as EmbeddedMetrics } from '@aws-lambda-powertools/metrics';
import { systemClock } from '../core/clock.ts';
import { systemRandom } from '../core/random.ts';
import { type Metrics, metricUnits } from '../core/telemetry.ts';
import type { Platform } from '../platform/platform.ts';
import {
  metricNamespace,
  type Settings,
  settingsSchema,
  settingsVariable,
} from '../platform/settings.ts';
import { DynamoTable, dynamoClient } from './dynamo-table.ts';

/** The platform of a deployed function, from its environment. */
export function lambdaPlatform(): Platform {
  const settings = readSettings();
  return {
    table: new DynamoTable(dynamoClient(), settings.tableName),
    clock: systemClock,
    random: systemRandom,
    log: new Logger({ serviceName: 'sluice' }),
    metrics: embeddedMetrics(settings.deployment),
    settings,
  };
}

function readSettings(): Settings {
  const settings = settingsSchema.parse(JSON.parse(process.env[settingsVariable] ?? '{}'));
  if (!settings.principalsFile) return settings;
  const listed: Settings['principals'] = JSON.parse(readFileSync(settings.principalsFile, 'utf8'));
  const principals = new Map(Object.entries(listed));
  for (const [user, groups] of Object.entries(settings.principals)) {
    principals.set(user, [...(principals.get(user) ?? []), ...groups]);
  }
  return { ...settings, principals: Object.fromEntries(principals) };
}

/** Writes each metric to the log at once, so none is left in a buffer when Lambda freezes. */
function embeddedMetrics(deployment: string): Metrics {
  const metrics = new EmbeddedMetrics({
    namespace: metricNamespace,
    serviceName: deployment,
    singleMetric: true,
  });
  return {
    record(name, value, queue) {
      metrics.addMetric(name, metricUnits[name], value);
      if (queue === undefined) return;
      // CloudWatch takes this for another metric. The first is for alarms, which cover all queues.
      metrics.addDimension('queue', queue);
      metrics.addMetric(name, metricUnits[name], value);
    },
  };
}
