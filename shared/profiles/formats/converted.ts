import { type OperatorType, operatorTypes } from '../dremio/operator-types.ts';
import { pairId } from '../dremio/profile.ts';
import type { JsonObject } from '../json/exact-json.ts';

/** What the converters share: another engine's operator, written as Dremio would write it. */

export interface Measured {
  id: number;
  /** Absent if Dremio has nothing like it. The plan still has its own name. */
  type: OperatorType | undefined;
  processNanos: number;
  waitNanos?: number;
  inputRecords: number[];
  outputRecords: number;
  outputBytes: number;
  peakMemory?: number;
  spilledBytes?: number;
}

export function operatorProfile(operator: Measured): JsonObject {
  const { type, spilledBytes } = operator;
  return {
    inputProfile: operator.inputRecords.map((records) => ({ records, batches: 0, size: 0 })),
    operatorId: operator.id,
    operatorType: type && operatorTypes.indexOf(type),
    setupNanos: 0,
    processNanos: Math.round(operator.processNanos),
    waitNanos: Math.round(operator.waitNanos ?? 0),
    peakLocalMemoryAllocated: operator.peakMemory ?? 0,
    metric: spilledBytes ? [{ metricId: spillMetric.id, longValue: spilledBytes }] : [],
    outputRecords: operator.outputRecords,
    outputBytes: operator.outputBytes,
  };
}

const spillMetric = { id: 0, name: 'TOTAL_SPILLED_DATA_SIZE' };

export function metricNames(): JsonObject {
  return { metricsDef: operatorTypes.map(() => ({ metricDef: [{ ...spillMetric }] })) };
}

export interface PlanLine {
  phase: number;
  id: number;
  depth: number;
  name: string;
  details?: string;
  estimate?: number;
}

export function planText(lines: PlanLine[]): string {
  return lines
    .map(({ phase, id, depth, name, details, estimate }) => {
      const call = details ? `${name}(${details})` : name;
      const rows = estimate === undefined ? '' : ` : rowcount = ${estimate}`;
      const indent = '  '.repeat(depth + 2);
      return `${pairId(phase, id)}${indent}${call.replace(/[\r\n]/g, ' ')}${rows}\n`;
    })
    .join('');
}

/** The type of the first pattern that matches an operator's name. */
export function typeByName(
  name: string,
  patterns: readonly (readonly [RegExp, OperatorType])[],
): OperatorType | undefined {
  return patterns.find(([pattern]) => pattern.test(name))?.[1];
}
