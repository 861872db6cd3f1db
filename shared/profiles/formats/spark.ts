import { isStatement } from '../../masking/literals/sql-literals.ts';
import type { JsonObject } from '../json/exact-json.ts';
import { maxOf, numberOf, objectOf, objectsOf, textOf, timeOf, worst } from '../json/fields.ts';
import { invalid } from '../json/sent-json.ts';
import type { Failure, Operator, Query } from '../model/query.ts';
import { type Format, startOf } from './format.ts';
import { countRows, Plans } from './spark/plans.ts';
import { addStages, type Task, taskOf } from './spark/stages.ts';

/** Spark's event log: a JSON object on each line. The whole application counts as one query. */
export const spark: Format = {
  name: 'spark',
  title: "an event log of Spark's",
  isLines: true,
  unwrap(text) {
    if (!/^\s*\{[^\r\n]*"Event" ?: ?"[\w.]*SparkListener/.test(startOf(text))) return undefined;
    const lines = text.toString().split(/[\r\n]/);
    return Buffer.from(`[${lines.filter((line) => line.trim()).join(',\n')}]`);
  },
  recognises: (document) => Array.isArray(document) && typeof document[0]?.Event === 'string',
  read: (document) => readEvents(objectsOf(document)),
};

type Events = (name: string) => JsonObject[];

function readEvents(all: JsonObject[]): Query {
  const events: Events = (name) =>
    all.filter(({ Event }) => textOf(Event)?.endsWith(`SparkListener${name}`));
  const [application = {}] = events('ApplicationStart');
  const tasks = events('TaskEnd').map(taskOf);
  const executions = events('SQLExecutionStart');
  const { submittedAt, elapsedMs } = spanOf(events, tasks);
  const query: Query = {
    engine: 'spark',
    id: textOf(application['App ID']),
    sql: statementOf(events),
    user: textOf(application.User),
    queue: poolOf(events),
    submittedAt,
    elapsedMs,
    queuedMs: waitForExecutors(events, tasks),
    threads: [],
    operators: [],
  };
  const plans = new Plans(query);
  // Adaptive execution replaces a plan as it runs. The last one is the one that ran.
  const latest = new Map(
    [...executions, ...events('SQLAdaptiveExecutionUpdate')].map((each) => [
      each.executionId,
      each.sparkPlanInfo,
    ]),
  );
  for (const [id, plan] of latest) plans.add(`${numberOf(id)}`, objectOf(plan));
  const mainOperators = addStages(query, plans, tasks, events('StageSubmitted'));
  countRows(query.operators);
  query.peakMemoryBytes = maxOf(query.operators, ({ runs }) =>
    maxOf(runs, (run) => run.memoryBytes ?? 0),
  );
  query.failure = failureOf(events, tasks, mainOperators);
  const isIdle = events('JobStart').length <= events('JobEnd').length;
  if (query.failure) query.outcome = 'failed';
  else if (events('ApplicationEnd').length > 0 || isIdle) query.outcome = 'completed';
  return query;
}

const beforeSpark = Date.UTC(2000, 0);

/** From the first work that it was asked for to the end of the last, so starting Spark is left out. */
function spanOf(events: Events, tasks: Task[]) {
  const marks = ['SQLExecutionStart', 'SQLExecutionEnd', 'JobStart', 'JobEnd'].flatMap(events);
  const times = marks
    .map((event) => timeOf(event.time ?? event['Submission Time'] ?? event['Completion Time']))
    .concat(tasks.flatMap(({ startedAt, endedAt }) => [startedAt, endedAt]))
    .flatMap((time) => time || []);
  const submittedAt = worst(times, (time) => -time);
  if (submittedAt && submittedAt < beforeSpark)
    throw invalid("The log's times are not in milliseconds since 1970.");
  return { submittedAt, elapsedMs: maxOf(times, (time) => time - (submittedAt ?? 0)) };
}

/** Of the longest execution. Only a shell or a server for SQL describes an execution by its statement. */
function statementOf(events: Events): string | undefined {
  const ends = new Map(
    events('SQLExecutionEnd').map(({ executionId, time }) => [executionId, timeOf(time)]),
  );
  const lengthOf = ({ executionId, time }: JsonObject) =>
    (ends.get(executionId) ?? Infinity) - (timeOf(time) ?? 0);
  const description = textOf(worst(events('SQLExecutionStart'), lengthOf)?.description);
  return description && isStatement(description) ? description : undefined;
}

function poolOf(events: Events): string | undefined {
  const settings = objectOf(events('EnvironmentUpdate')[0]?.['Spark Properties']);
  const pool = objectOf(events('JobStart')[0]?.Properties)['spark.scheduler.pool'];
  return textOf(pool) ?? textOf(settings['spark.yarn.queue']);
}

/** The time in which a stage had been submitted, and no task at all was running. */
function waitForExecutors(events: Events, tasks: Task[]): number {
  const submissions = events('StageSubmitted')
    .flatMap((event) => timeOf(objectOf(event['Stage Info'])['Submission Time']) ?? [])
    .sort((a, b) => b - a);
  let [waitedMs, busyUntil] = [0, 0];
  for (const { startedAt, endedAt } of tasks.toSorted((a, b) => a.startedAt - b.startedAt)) {
    const since = submissions.at(-1) ?? Infinity;
    while ((submissions.at(-1) ?? Infinity) <= startedAt) submissions.pop();
    waitedMs += Math.max(0, startedAt - Math.max(since, busyUntil));
    busyUntil = Math.max(busyUntil, endedAt);
  }
  return waitedMs;
}

const outOfMemory =
  /OutOfMemory|acquire \d+ bytes|not enough memory|exceeding .{0,20}memory limits|OOMKilled|Java heap space/i;

/** A task that failed and was tried again with success is no failure, so jobs and executions decide. */
function failureOf(
  events: Events,
  tasks: Task[],
  mainOperators: Map<number, Operator>,
): Failure | undefined {
  const ofJobs = events('JobEnd').map(
    (event) => objectOf(objectOf(event['Job Result']).Exception).Message,
  );
  const ofExecutions = events('SQLExecutionEnd').map(({ errorMessage }) => errorMessage);
  // Adaptive execution cancels the jobs that a better plan has no more use for.
  const message = [
    ...ofExecutions,
    ...ofJobs.filter((text) => !/^(?:\[\w+\] )?Job \d+ cancel/.test(String(text))),
  ]
    .map(textOf)
    .find(Boolean);
  if (message === undefined) return undefined;
  const task = tasks.findLast(({ info }) => info.Failed === true);
  const className = textOf(task?.reason['Class Name']);
  return {
    code: /\[([A-Z][A-Z_.]{2,100})\]/.exec(message)?.[1] ?? className,
    message,
    isOutOfMemory: outOfMemory.test(`${className} ${message}`),
    operator: task && mainOperators.get(task.stage),
  };
}
