import type { Clock } from '../core/clock.ts';
import type { Random } from '../core/random.ts';
import type { Log, Metrics } from '../core/telemetry.ts';
import type { Settings } from './settings.ts';
import type { Table } from './table.ts';

/** All that a service takes from the world. Lambda, local mode and the simulation each make one. */
export interface Platform {
  table: Table;
  clock: Clock;
  random: Random;
  log: Log;
  metrics: Metrics;
  settings: Settings;
}
