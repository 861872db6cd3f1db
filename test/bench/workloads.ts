import { setTimeout as delay } from 'node:timers/promises';
import { closedLoop } from './closed-loop.ts';
import { percentile } from './rig.ts';

const saturated = { callers: 60, holdMs: () => 200 };
const deep = (callers) => ({
  limit: 20,
  leavesLine: true,
  run: (trial) => closedLoop(trial, { ...saturated, callers, isDeep: true }),
});

/** Five users, who are served fairly. One caller in six has the higher of two priorities. */
export const withPolicy = (index) => ({ user: `user-${index % 5}`, isUrgent: index % 6 === 0 });

/** Each has a queue of its own. One that `leavesLine` is the last that its system runs. */
export const workloads = {
  idle: { limit: 100, run: idle },
  burst: { limit: 100, run: burst },
  saturated: { limit: 20, run: (trial) => closedLoop(trial, saturated) },
  policy: {
    limit: 20,
    hasPolicy: true,
    run: (trial) => closedLoop(trial, { ...saturated, identify: withPolicy }),
  },
  fleet: {
    limit: 20,
    run: (trial) => closedLoop(trial, { callers: 60, holdMs: fleetRunMs, countedMs: 8000 }),
  },
  'deep-300': deep(300),
  'deep-3000': deep(3000),
};

/** What every system does before it is measured, to compile its code and open its connections. */
export const warmUp = {
  limit: 100,
  async run(trial) {
    const endsAt = performance.now() + 6000;
    await atOnce(20, async () => {
      while (performance.now() < endsAt) await trial.query({}, () => delay(1));
    });
  },
};

async function idle(trial) {
  const waitsMs = [];
  const query = () => trial.query({}, (waitMs) => waitsMs.push(waitMs));
  await query();
  waitsMs.length = 0;
  const usage = await trial.measure(async () => {
    while (waitsMs.length < 40) await query();
  });
  return { figures: { medianWaitMs: percentile(waitsMs, 0.5) }, ...usage };
}

/** One burst is too short to time well, so the figure is the median of five. */
async function burst(trial) {
  const bursts = [];
  while (bursts.length < 5) bursts.push(await oneBurst(trial));
  return bursts.sort((a, b) => a.figures.allGrantedMs - b.figures.allGrantedMs)[2];
}

/** Nobody gives a slot back until all have one. */
async function oneBurst(trial) {
  const grantsInAll = trial.grants() + trial.limit;
  let queries;
  let allGrantedMs;
  const { cpu } = await trial.measure(async () => {
    const startedAt = performance.now();
    let noteAllGranted;
    const allGranted = new Promise((resolve) => {
      noteAllGranted = resolve;
    });
    queries = atOnce(trial.limit, () =>
      trial.query({}, () => {
        if (trial.grants() === grantsInAll) noteAllGranted(performance.now());
        return allGranted;
      }),
    );
    allGrantedMs = (await Promise.race([allGranted, queries])) - startedAt;
  });
  await queries;
  return { figures: { allGrantedMs }, cpu };
}

const atOnce = (count, work) => Promise.all(Array.from({ length: count }, work));

/** Run times across Amazon Redshift's fleet, as the share of queries that end within each time. */
const fleetBands = [
  { share: 0, ms: 1 },
  { share: 0.14, ms: 10 },
  { share: 0.62, ms: 100 },
  { share: 0.87, ms: 1000 },
  { share: 0.97, ms: 10_000 },
  { share: 1, ms: 30_000 },
];

/** Multiples of the golden ratio spread evenly, so even a short run has each band's share. */
export function fleetRunMs(queryNumber) {
  const share = (queryNumber * 0.618_033_988_75) % 1;
  const band = fleetBands.findIndex((upTo) => share < upTo.share);
  const [from, to] = fleetBands.slice(band - 1);
  return from.ms * (to.ms / from.ms) ** ((share - from.share) / (to.share - from.share));
}
