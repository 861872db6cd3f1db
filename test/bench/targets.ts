import { figureText } from './figures.ts';

/** A row for each target. One whose suite or peer did not run is "not measured". */
export function judgeTargets(figures) {
  const rows = [
    admissionTargets,
    keptTargets,
    costTargets,
    postgresTargets,
    trinoTargets,
    otherTargets,
  ].flatMap((list) => list(figures));
  return rows.map(({ what, value, bound, target, unit }) => {
    const isMeasured = typeof value === 'number' && !Number.isNaN(value);
    return {
      what,
      target: `${bound.name} ${target}${unit}`,
      measured: isMeasured ? `${figureText(value)}${unit}` : 'not measured',
      met: isMeasured ? (bound.holds(value, target) ? 'yes' : 'NO') : '',
    };
  });
}

const bounded =
  (name, holds) =>
  (what, value, target, unit = '') => ({ what, value, target, unit, bound: { name, holds } });
const atLeast = bounded('at least', (value, target) => value >= target);
const atMost = bounded('at most', (value, target) => value <= target);
const exactly = bounded('exactly', (value, target) => value === target);

function admissionTargets({ admission }) {
  const figure = (workload, system, name) => admission?.[workload]?.['6 ms']?.[system]?.[name];
  const ratio = (workload, name, one, other) =>
    figure(workload, one, name) / figure(workload, other, name);
  const p99 = (system) => figure('saturated', system, 'p99WaitMs');
  const peerWaits = ['redis', 'counter'].map(p99).filter(Boolean);
  const bestPeerWait = peerWaits.length > 0 ? Math.min(...peerWaits) : undefined;

  return Object.entries({ sdk: 90, http: 80, isolated: 80 }).flatMap(([system, slotUse]) => {
    const use = (workload) => figure(workload, system, 'slotUsePercent');
    const named = (what) => `${system}, 6 ms: ${what}`;
    const lead = (workload, ...rest) => [
      named(`${workload} against Curator`),
      ratio(workload, ...rest),
    ];
    const lines = ['saturated', 'deep-300', ...(system === 'isolated' ? [] : ['deep-3000'])];
    return [
      atLeast(...lead('idle', 'medianWaitMs', 'curator', system), 2, 'x'),
      atLeast(...lead('burst', 'allGrantedMs', 'curator', system), 10, 'x'),
      atLeast(...lead('saturated', 'grantsPerSecond', system, 'curator'), 2.5, 'x'),
      ...lines.map((line) => atLeast(named(`slot use, ${line}`), use(line), slotUse, '%')),
      atLeast(named('slot use, priorities and fair share'), use('policy'), 70, '%'),
      atMost(
        named("p99 wait, of the best unordered peer's"),
        p99(system) / bestPeerWait,
        0.25,
        'x',
      ),
    ];
  });
}

function keptTargets({ kept }) {
  const figure = (workload, name, system = 'kept') => kept?.[workload]?.[system]?.[name];
  const ofRedis = (workload, name, theirs = workload) =>
    figure(workload, name) / figure(theirs, name, 'redis');
  const plainLagMs =
    figure('beside-plain', 'plainMedianWaitMs') - figure('beside-plain', 'strictOrderWaitMs');
  const ratios = kept?.bills && Object.values(kept.bills).map(({ ratio }) => ratio);
  return [
    atMost('kept: median time to a grant', figure('busy', 'medianWaitMs'), 0.1, ' ms'),
    atLeast('kept: 5 ms queries a second', figure('short', 'grantsPerSecond'), 10_000),
    atLeast("kept: the same, of Redis's", ofRedis('short', 'grantsPerSecond'), 2, 'x'),
    atLeast('kept: slot use, one gateway', figure('saturated', 'slotUsePercent'), 96, '%'),
    atLeast('kept: slot use, four gateways', figure('saturated-4', 'slotUsePercent'), 90, '%'),
    atMost("kept: p99 wait, of Redis's", ofRedis('saturated', 'p99WaitMs'), 0.25, 'x'),
    atMost('kept: the same on four', ofRedis('saturated-4', 'p99WaitMs', 'saturated'), 0.25, 'x'),
    atMost("kept: a plain caller's wait, beyond strict order's", plainLagMs, 1500, ' ms'),
    atLeast('kept: throughput in overload', figure('overload', 'ofIdealPercent'), 85, '%'),
    atMost('kept: median wait 4 s after it', figure('overload', 'medianWaitAfterMs'), 50, ' ms'),
    atMost('kept: a million at 100 a second', kept?.bills?.['100 a second'].keptDollars, 1, ' $'),
    atMost('kept: worst bill, of a call for each query', ratios && Math.max(...ratios), 1.25, 'x'),
  ];
}

const writeTargets = {
  idle: [4, 2],
  saturated: [5, 2],
  'deep-300': [9, 3.5],
  'deep-3000': [9, 3.5],
};

function costTargets({ costs: { routes, perQuery, gate, deadHolder } = {} }) {
  const writes = Object.entries(writeTargets).flatMap(([workload, [inAll, onGate]]) =>
    ['sdk', 'http'].flatMap((system) => {
      const cost = perQuery?.[workload]?.[system];
      // The ends of the counted time cut some queries in two, which blurs the second decimal.
      const toTenth = (value) => Math.round(value * 10) / 10;
      return [
        atMost(`${system}: writes per query, ${workload}`, toTenth(cost?.writes), inAll),
        atMost(`${system}: of them on the gate`, toTenth(cost?.gateWrites), onGate),
      ];
    }),
  );
  return [
    atMost(
      'round trips: allocate with a free slot',
      routes?.['allocate, free slot']?.roundTrips,
      1,
    ),
    atMost('round trips: release', routes?.release?.roundTrips, 1),
    ...writes,
    atMost('gate: size of an entry', gate?.['limit 100']?.bytesPerEntry, 32, ' bytes'),
    atMost('gate: write units, full queue of 10', gate?.['limit 10']?.writeUnitsWhenFull, 1),
    atMost('gate: write units, full queue of 100', gate?.['limit 100']?.writeUnitsWhenFull, 5),
    ...['sdk', 'http'].map((system) =>
      atMost(
        `${system}: a dead holder's slot is back after`,
        deadHolder?.[system]?.expiryToGrantMs,
        2000,
        ' ms',
      ),
    ),
  ];
}

function postgresTargets({ postgres: { selects, result, dashboards, waiting } = {} }) {
  const percent = (rows, name, peer) => (100 * rows?.proxy[name]) / rows?.[peer][name];
  const { '16 clients': many, '1 client': one } = selects ?? {};
  const bestPeerP99 = Math.min(dashboards?.direct.p99Ms, dashboards?.pgbouncer.p99Ms);
  const lead = bestPeerP99 / dashboards?.proxy.p99Ms;
  const scans = percent(dashboards, 'scansPerSecond', 'direct');
  const selectRate = percent(many, 'perSecond', 'pgbouncer');
  const addedMs = (one?.proxy.meanMicroseconds - one?.direct.meanMicroseconds) / 1000;
  const resultRate = percent(result, 'mbPerSecond', 'direct');
  return [
    atLeast("Postgres: a dashboard's p99 beside scans, against the best peer", lead, 5, 'x'),
    atLeast("Postgres: those scans' rate, of the direct rate", scans, 90, '%'),
    atLeast("Postgres: pgbench -S, of PgBouncer's rate", selectRate, 50, '%'),
    atMost('Postgres: time added to a statement', addedMs, 0.1, ' ms'),
    atLeast('Postgres: a 1 GB result, of the direct rate', resultRate, 80, '%'),
    atMost('Postgres: memory with 2,000 waiting', waiting?.peakMb, 300, ' MB'),
  ];
}

function otherTargets({ pools, profiles, usage, bundle }) {
  const worst = (figureOf) => {
    const large = Object.keys(profiles ?? {}).filter((name) => name.endsWith(' 100 MB'));
    const values = large.map((name) =>
      figureOf(profiles[name], profiles[name.replace('100', '10')]),
    );
    return values.length > 0 ? Math.max(...values) : undefined;
  };
  const totalMs = ({ uploadMs, bundleMs }) => uploadMs + bundleMs;
  const growth = (large, tenth) => totalMs(large) / totalMs(tenth);
  const trips = pools?.storeRoundTrips && Math.max(...Object.values(pools.storeRoundTrips));
  return [
    atMost('pool acquire, live engine: round trips', trips, 2),
    exactly('50 callers on an empty slot: launches', pools?.emptySlot?.launches, 1),
    atMost(
      '100 MB profile: time, of parse + stringify + gzip',
      worst(({ ratio }) => ratio),
      3,
      'x',
    ),
    atMost(
      '100 MB profile: memory',
      worst(({ peakMb }) => peakMb),
      1024,
      ' MB',
    ),
    atMost("100 MB profile: time, of a 10 MB one's", worst(growth), 10, 'x'),
    atMost('a month of usage for 1,000 users', usage?.['by user']?.medianMs, 1000, ' ms'),
    atMost('allocate bundle: size', bundle?.allocate?.bytes / 1000, 1000, ' kB'),
    atMost("allocate bundle: import time, of the DynamoDB client's", bundle?.ratio, 1.5, 'x'),
  ];
}

function trinoTargets({ trino: { short, dashboard, result, waiting } = {} }) {
  const added = (row) => 100 * (row?.proxyMs / row?.directMs - 1);
  const lead = dashboard?.direct.p99Ms / dashboard?.proxy.p99Ms;
  const rate = (100 * result?.proxy.mbPerSecond) / result?.direct.mbPerSecond;
  return [
    atMost('Trino: time added to a short query, on a kept slot', added(short?.busy), 5, '%'),
    atMost('Trino: the same, with a lease for each query', added(short?.quiet), 5, '%'),
    atLeast("Trino: a dashboard's p99 beside 12 heavy queries, against direct", lead, 3, 'x'),
    atLeast('Trino: a 1 GB result, of the direct rate', rate, 80, '%'),
    atMost('Trino: memory with 2,000 waiting', waiting?.peakMb, 300, ' MB'),
  ];
}
