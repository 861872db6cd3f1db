import type { Profile } from '../profiles/dremio/profile.ts';
import { amountOf, objectsOf, sumOf } from '../profiles/json/fields.ts';
import type { Query, Run } from '../profiles/model/query.ts';

export type Totals = ReturnType<typeof totalsOf>;

const bytesIn = (runs: Run[]) => sumOf(runs, ({ inputBytes = 0 }) => inputBytes);

/** What the scans read, and what reached the first phase's writer or, without one, its root. */
export function totalsOf(profile: Profile, query: Query | undefined) {
  const { engine, operators = [], peakMemoryBytes = 0 } = query ?? {};
  const scans = operators.filter(({ role }) => role === 'scan');
  const writer = operators.find(({ phase, name }) => phase === 0 && /WRITER$/.test(name));
  const last = writer ?? operators.find(({ id }) => id === '00-00');
  // Dremio's root, the SCREEN, counts what it takes in. Another engine's counts what it gives out.
  const rowsOut = (engine === 'dremio' ? last?.inputRows : last?.outputRows) ?? 0;
  const bytesOut = bytesIn(last?.runs ?? []);
  const nodesMemory = sumOf(objectsOf(profile.nodeProfile), (node) => amountOf(node.maxMemoryUsed));
  const planningMs = amountOf(profile.planningEnd) - amountOf(profile.planningStart);
  return {
    stats: {
      inputBytes: sumOf(scans, ({ runs }) => bytesIn(runs)),
      outputBytes: bytesOut,
      inputRecords: Math.round(sumOf(scans, ({ inputRows }) => inputRows)),
      outputRecords: Math.round(rowsOut),
      isOutputLimited: false,
    },
    details: {
      timeSpentInPlanning: Math.max(0, planningMs),
      dataVolume: bytesOut,
      outputRecords: Math.round(rowsOut),
      peakMemory: peakMemoryBytes,
      totalMemory: nodesMemory || peakMemoryBytes,
    },
  };
}
