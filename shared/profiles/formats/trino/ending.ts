import type { JsonObject } from '../../json/exact-json.ts';
import { maxOf, objectOf, objectsOf, textOf, textsOf, worst } from '../../json/fields.ts';
import { invalid } from '../../json/sent-json.ts';
import type { Operator, Query } from '../../model/query.ts';
import { phaseOf } from './stages.ts';

/** The plan nodes whose work each family of Trino's classes does. */
const nodesByClass: [RegExp, RegExp][] = [
  [/Scan|WorkProcessor\w*Source/, /Scan/],
  [/Join|Builder/, /Join/],
  [/Aggregation/, /Aggregat/],
  [/Window/, /Window/],
  [/OrderBy/, /Sort/],
  [/TopN/, /TopN/],
  [/Distinct/, /Distinct/],
  [/FilterAndProject/, /Filter|Project/],
  [/Writer/, /Writer/],
];

/** How a query ended, from its state, its error's code and its `failureInfo`. */
export function endingOf(
  { state, errorCode, failureInfo }: JsonObject,
  stages: JsonObject[],
  operators: Operator[],
): Pick<Query, 'outcome' | 'failure'> {
  if (!/^[A-Z_]*$/.test(textOf(state) ?? '')) {
    throw invalid("The query's state is not one of Trino's, such as FINISHED or FAILED.");
  }
  if (state === 'FINISHED') return { outcome: 'completed' };
  if (state !== 'FAILED') return {};
  const info = objectOf(failureInfo);
  const code = textOf(objectOf(errorCode ?? info.errorCode).name);
  const message = textOf(info.message);
  if (code === 'USER_CANCELED') return { outcome: 'canceled', failure: { code, message } };
  const isOutOfMemory = /MEMORY/.test(code ?? '');
  const failed = new Set(stages.filter(hasFailed).map(phaseOf));
  const suspects = operators.filter(({ phase }) => failed.size === 0 || failed.has(phase));
  // A memory limit's message lists the largest consumers first. Any other error has its stack.
  const operator = blamed(suspects, [message, ...textsOf(info.stack)].join(), isOutOfMemory);
  return { outcome: 'failed', failure: { code, message, isOutOfMemory, operator } };
}

function hasFailed(stage: JsonObject): boolean {
  const execution = objectOf(stage.latestAttemptExecutionInfo ?? stage);
  const states = objectsOf(execution.tasks).map(({ taskStatus }) => objectOf(taskStatus).state);
  return execution.state === 'FAILED' || states.includes('FAILED');
}

function blamed(suspects: Operator[], error: string, isOutOfMemory: boolean): Operator | undefined {
  const classNames = error.match(/\b[A-Z][A-Za-z]{1,60}Operator/g) ?? [];
  const [nodeName] = classNames.flatMap(
    (each) => nodesByClass.find(([family]) => family.test(each))?.[1] ?? [],
  );
  const named = suspects.filter(({ name }) => nodeName?.test(name));
  if (named.length === 1 || !isOutOfMemory) return named.length === 1 ? named[0] : undefined;
  const memoryOf = ({ runs }: Operator) => maxOf(runs, ({ memoryBytes = 0 }) => memoryBytes);
  return worst((named.length > 0 ? named : suspects).filter(memoryOf), memoryOf);
}
