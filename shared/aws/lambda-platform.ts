import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics as EmbeddedMetrics } from '@aws-lambda-powertools/metrics';
import { systemClock } from '../core/clock.ts';
import { systemRandom } from '../core/random.ts';
import { type Metrics, metricUnits } from '../core/telemetry.ts';
import { DynamoTable, dynamoClient } from './dynamo-table.ts';
import type { Platform } from './platform.ts';
import { settingsSchema, settingsVariable } from './settings.ts';

/** The platform of a deployed function, from its environment. */
export function lambdaPlatform(): Platform {
  const settings = settingsSchema.parse(JSON.parse(process.env[settingsVariable] ?? '{}'));
  return {
    table: new DynamoTable(dynamoClient(), settings.tableName),
    clock: systemClock,
    random: systemRandom,
    log: new Logger({ serviceName: 'sluice' }),
    metrics: embeddedMetrics(settings.deployment),
    settings,
  };
}

/** Writes each metric to the log at once, so none is left in a buffer when Lambda freezes. */
function embeddedMetrics(deployment: string): Metrics {
  const metrics = new EmbeddedMetrics({
    namespace: 'Sluice',
    serviceName: deployment,
    singleMetric: true,
  });
  return {
    record(name, value, queue) {
      if (queue !== undefined) metrics.addDimension('queue', queue);
      metrics.addMetric(name, metricUnits[name], value);
    },
  };
}
