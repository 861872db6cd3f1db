import { Duration } from 'aws-cdk-lib';
import { type IMetric, MathExpression, Metric } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { FilterPattern } from 'aws-cdk-lib/aws-logs';
import { routes } from '../../shared/api/routes.ts';
import type { MetricName } from '../../shared/core/telemetry.ts';
import { metricNamespace } from '../../shared/platform/settings.ts';
import { tableSchema } from '../../shared/platform/table-schema.ts';
import type { Functions } from './functions.ts';
import type { Api } from './http-api.ts';

export type Signals = ReturnType<typeof createSignals>;

const period = Duration.minutes(5);
const summed = { period, statistic: 'Sum' };

/** The metrics that the alarms and the dashboard share. */
export function createSignals(name: string, api: Api, table: ITable, functions: Functions) {
  // A failure of `configure` fails the deployment. The rest are in two groups, since an alarm takes
  // only ten metrics.
  const { configure: _, ...serving } = functions;
  const isApi = (name: string) => Object.values(routes).some(({ lambda }) => lambda === name);
  const isWorker = (name: string) => !isApi(name);
  const ofFunctions = (metricName: string, includes = (_name: string) => true) =>
    Object.entries(serving)
      .filter(([label]) => includes(label))
      .map(([label, fn]) => fn.metric(metricName, { ...summed, label }));

  // API Gateway counts its own 429s among all the other 4xx, so they are counted from its log.
  const rateLimited = api.accessLogs.addMetricFilter('RateLimited', {
    metricNamespace: `${metricNamespace}/${name}`,
    metricName: 'RateLimited',
    filterPattern: FilterPattern.all(
      FilterPattern.stringValue('$.status', '=', '429'),
      FilterPattern.stringValue('$.lambdaStatus', '=', '-'),
    ),
  });

  return {
    /** One of Sluice's own, over all queues. */
    own: (metricName: MetricName, statistic: string) =>
      new Metric({
        namespace: metricNamespace,
        metricName,
        dimensionsMap: { service: name },
        statistic,
        period,
      }),
    /** A line for each queue, including those that admins add later. */
    byQueue: (metricName: MetricName, statistic: string) =>
      new MathExpression({
        expression: `SEARCH('{${metricNamespace},queue,service} service="${name}" MetricName="${metricName}"', '${statistic}')`,
        label: '',
        period: Duration.minutes(1),
      }),
    requests: api.httpApi.metricCount(summed),
    clientErrors: api.httpApi.metricClientError(summed),
    serverErrors: api.httpApi.metricServerError(summed),
    rateLimited: rateLimited.metric(summed),
    functionErrors: ofFunctions('Errors'),
    functionThrottles: ofFunctions('Throttles'),
    apiFunctionErrors: ofFunctions('Errors', isApi),
    apiFunctionThrottles: ofFunctions('Throttles', isApi),
    workerFaults: [...ofFunctions('Errors', isWorker), ...ofFunctions('Throttles', isWorker)],
    concurrency: ofFunctions('ConcurrentExecutions').map((metric) =>
      metric.with({ statistic: 'Maximum' }),
    ),
    durations: ofFunctions('Duration').map((metric) => metric.with({ statistic: 'p50' })),
    tableThrottles: tableThrottles(table),
    tableUnits: [
      table.metricConsumedReadCapacityUnits(summed),
      table.metricConsumedWriteCapacityUnits(summed),
    ],
  };
}

/**
 * The table's own metrics leave out its indexes, and an alarm takes only ten. An index is read only
 * by `Query`, so one metric covers the reads of all.
 */
function tableThrottles(table: ITable): Metric[] {
  const metric = (name: string, label: string, dimensions = {}) => {
    const dimensionsMap = { TableName: table.tableName, ...dimensions };
    return table.metric(name, { ...summed, label, dimensionsMap });
  };
  return [
    metric('ReadThrottleEvents', 'table reads'),
    metric('WriteThrottleEvents', 'table writes'),
    ...tableSchema.indexes.map((index) =>
      metric('WriteThrottleEvents', `${index} writes`, { GlobalSecondaryIndexName: index }),
    ),
    metric('ThrottledRequests', 'table and index queries', { Operation: 'Query' }),
  ];
}

export function total(label: string, metrics: IMetric[]): MathExpression {
  const usingMetrics = Object.fromEntries(metrics.map((metric, index) => [`m${index}`, metric]));
  const expression = `SUM([${Object.keys(usingMetrics).join(',')}])`;
  return new MathExpression({ label, expression, usingMetrics, period });
}
