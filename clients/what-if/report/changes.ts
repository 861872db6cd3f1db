import type { Config } from '../../../shared/config/config.ts';
import { type Change, configChanges } from '../../../shared/config/config-changes.ts';

/** The settings that differ between two configurations, of those that a replay depends on. */
export function changesBetween(from: Config, to: Config): Change[] {
  return configChanges(comparable(from, to), comparable(to, from));
}

/** Rules go by name, or one that is added at the top would seem to change all the others. */
function comparable({ pools, bundles, rules, ...settings }: Config, other: Config) {
  const inBoth = new Set(other.rules.map(({ name }) => name));
  return {
    ...settings,
    rules: Object.fromEntries(rules.map(({ name, ...rule }) => [name, rule])),
    'the order of rules': rules.map(({ name }) => name).filter((name) => inBoth.has(name)),
  };
}
