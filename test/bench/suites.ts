import { benchAdmission } from './admission.ts';
import { benchBundle } from './bundle.ts';
import { benchCosts } from './costs.ts';
import { benchKept } from './kept.ts';
import { benchKeptVirtual } from './kept-virtual.ts';
import { benchLaunchers } from './launchers.ts';
import { benchLongRun } from './long-run.ts';
import { benchPools } from './pools.ts';
import { benchPostgres } from './postgres/suite.ts';
import { benchJobListing, benchProfiles } from './profiles.ts';
import { benchPython } from './python.ts';
import { benchScale } from './scale.ts';
import { benchTrinoProxy } from './trino-proxy.ts';
import { benchUsage } from './usage.ts';
import { benchVirtual } from './virtual.ts';
import { benchLogSizes, benchWhatIf } from './what-if.ts';

/** Each suite gives a tree of figures. Those that need only one distance take the first hop. */
export const suites = {
  admission: benchAdmission,
  costs: benchCosts,
  virtual: benchVirtual,
  kept: benchKept,
  'kept-virtual': benchKeptVirtual,
  scale: ({ hops: [hopMs], full }) => benchScale({ hopMs, full }),
  postgres: ({ hops: [hopMs] }) => benchPostgres({ hopMs }),
  pools: ({ hops: [hopMs] }) => benchPools({ hopMs }),
  launchers: ({ hops: [hopMs], full }) =>
    benchLaunchers({ hopMs, crowds: full ? [1, 10, 100] : [1, 10] }),
  python: ({ hops: [hopMs], full }) => benchPython({ hopMs, full }),
  profiles: async ({ full }) =>
    byName(await benchProfiles(full ? {} : { only: ['whole'] }), ({ shape, sizeMb, ...row }) => [
      `${shape}, ${sizeMb} MB`,
      row,
    ]),
  jobs: async ({ full }) =>
    byName(await benchJobListing({ jobs: full ? 100_000 : 10_000 }), ({ filter, ...row }) => [
      filter,
      row,
    ]),
  usage: ({ full }) => benchUsage(full ? { shapesPerUser: 20 } : {}),
  'what-if': ({ full }) => benchWhatIf(full ? {} : { sizes: [100_000] }),
  'log-sizes': ({ full }) => benchLogSizes(full ? [10, 100] : [1]),
  'long-run': ({ full }) => benchLongRun({ queries: full ? 100_000 : 5000 }),
  trino: ({ hops: [hopMs] }) => benchTrinoProxy({ hopMs }),
  bundle: () => benchBundle(),
};

const byName = (rows, toEntry) => Object.fromEntries(rows.map(toEntry));
