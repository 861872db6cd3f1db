import { excerpt } from '../../../shared/core/excerpt.ts';

/** Each setting that is not carried over as it was, in a sentence that says where it is and why. */
export class Differences {
  readonly lines: string[] = [];

  changed(place: string, key: string, value: unknown, how: string): void {
    this.lines.push(`${place}: ${setting(key, value)} ${how}.`);
  }

  leftOut(place: string, key: string, value: unknown, why: string): void {
    this.changed(place, key, value, `is left out: ${why}`);
  }

  /** Lists settings that the importer has no use for, whether or not it knows them. */
  allLeftOut(place: string, settings: Record<string, unknown>): void {
    for (const [key, value] of Object.entries(settings)) {
      this.leftOut(place, key, value, reasonAgainst(key));
    }
  }
}

export const setting = (key: string, value: unknown) =>
  `${key} ${excerpt(JSON.stringify(value), 100)}`;

const unseen = (what: string) => `Sluice does not see how much ${what}`;

const reasons: [keys: RegExp, why: string][] = [
  [/^(softMemoryLimit|peakMemory)$/, unseen('memory queries use')],
  [/^((soft|hard)CpuLimit|cpuQuotaPeriod|cpuTime)$/, unseen('CPU queries use')],
  [/^((soft|hard)PhysicalDataScanLimit|physicalDataScanQuotaPeriod)$/, unseen('queries read')],
  [/^softConcurrencyLimit$/, 'a queue has one limit, and weights decide who goes first below it'],
  [/^maxRunning$/, 'hardConcurrencyLimit takes its place, as in Trino'],
  [/^jmxExport$/, 'Sluice has metrics for every queue, and no JMX'],
  [/^queryText$/, 'rules do not read SQL'],
];

export function reasonAgainst(key: string): string {
  return reasons.find(([keys]) => keys.test(key))?.[1] ?? 'the importer does not know this setting';
}
