import { type Execution, isScan, totalInput } from '../profiles/diagnosis/execution.ts';
import type { Profile } from '../profiles/dremio/profile.ts';
import type { JsonObject } from '../profiles/json/exact-json.ts';
import { amountOf, maxOf, objectsOf, sumOf } from '../profiles/json/fields.ts';

export type Totals = ReturnType<typeof totalsOf>;

/** What the scans read, and what reached the first phase's writer or, without one, its root. */
export function totalsOf(profile: Profile, { operators }: Execution) {
  const scans = operators.filter(isScan).flatMap(({ runs }) => runs);
  const writer = operators.find(({ id, typeName }) => /^00-/.test(id) && /WRITER$/.test(typeName));
  const outputs = (writer ?? operators.find(({ id }) => id === '00-00'))?.runs ?? [];
  const sizeOf = ({ fields }: { fields: JsonObject }) =>
    sumOf(objectsOf(fields.inputProfile), ({ size }) => amountOf(size));
  // Dremio's root, the SCREEN, counts what it takes in. Another engine's counts what it gives out.
  const rowsOut = operators.some(({ typeName }) => typeName === 'SCREEN')
    ? sumOf(outputs, totalInput)
    : sumOf(outputs, ({ fields }) => amountOf(fields.outputRecords));
  const nodes = objectsOf(profile.nodeProfile);
  const memoryOf = (node: JsonObject) => amountOf(node.maxMemoryUsed);
  const planningMs = amountOf(profile.planningEnd) - amountOf(profile.planningStart);
  return {
    stats: {
      inputBytes: sumOf(scans, sizeOf),
      outputBytes: sumOf(outputs, sizeOf),
      inputRecords: sumOf(scans, totalInput),
      outputRecords: rowsOut,
      isOutputLimited: false,
    },
    details: {
      timeSpentInPlanning: Math.max(0, planningMs),
      dataVolume: sumOf(outputs, sizeOf),
      outputRecords: rowsOut,
      peakMemory: maxOf(nodes, memoryOf),
      totalMemory: sumOf(nodes, memoryOf),
    },
  };
}
