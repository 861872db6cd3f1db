import { setTimeout as delay } from 'node:timers/promises';
import { percentile } from './rig.ts';

const leastWarmUpMs = 2000;
const longestTurnMs = 40_000;
const arrivalsPerTenthSecond = 30;

/**
 * Callers who each ask again as soon as their query ends. Counting begins after 2 s, and for a deep
 * line only once it has filled and then turned over, or has had 40 s to.
 */
export async function closedLoop(trial, options) {
  const { holdMs, countedMs = 6000, identify = () => ({}), isDeep = false } = options;
  const grants = [];
  const errors = [];
  const callers = [];

  async function keepAsking(caller, index) {
    const { signal } = caller.stopper;
    const { isPlain } = identify(index);
    while (!signal.aborted) {
      caller.askedAt = performance.now();
      try {
        await trial.query({ ...identify(index), signal }, (waitMs) => {
          const grant = { at: performance.now(), waitMs, holdMs: holdMs(grants.length), isPlain };
          grants.push(grant);
          caller.askedAt = undefined;
          return pause(grant.holdMs, signal);
        });
      } catch (error) {
        if (!signal.aborted) errors.push(error);
        await pause(100, signal);
      }
    }
  }

  const warm = delay(options.warmUpMs ?? leastWarmUpMs);
  while (callers.length < options.callers) {
    const caller = { stopper: new AbortController() };
    caller.done = keepAsking(caller, callers.length);
    if (callers.push(caller) % arrivalsPerTenthSecond === 0) await delay(100);
  }
  const turn = {
    grants: grants.length + callers.length,
    endsAt: performance.now() + longestTurnMs,
  };
  while (isDeep && grants.length < turn.grants && performance.now() < turn.endsAt) await delay(100);
  await warm;

  const from = performance.now();
  let figures;
  const usage = await trial.measure(async () => {
    await delay(countedMs);
    figures = summarize(grants, callers, { from, to: performance.now(), limit: trial.limit });
  });
  for (const { stopper } of callers) stopper.abort();
  if (!isDeep) await Promise.all(callers.map(({ done }) => done));
  if (errors.length > 0) console.error(`  ${errors.length} queries failed, first: ${errors[0]}`);
  return { figures: { ...figures, failedQueries: errors.length }, ...usage };
}

const pause = (ms, signal) => delay(ms, undefined, { signal }).catch(() => {});

/** A slot is in use for as long as its query was meant to run, so a late timer earns nothing. */
function summarize(grants, callers, { from, to, limit }) {
  const counted = grants.filter(({ at }) => at >= from);
  const waitsMs = counted.map(({ waitMs }) => waitMs);
  const plainWaitsMs = counted.filter(({ isPlain }) => isPlain).map(({ waitMs }) => waitMs);
  const stillWaitingMs = callers.map(({ askedAt = to }) => to - askedAt);
  const usedMs = grants
    .map(({ at, holdMs }) => Math.min(at + holdMs, to) - Math.max(at, from))
    .reduce((total, ms) => total + Math.max(ms, 0), 0);
  return {
    grantsPerSecond: (1000 * waitsMs.length) / (to - from),
    slotUsePercent: (100 * usedMs) / (limit * (to - from)),
    medianWaitMs: percentile(waitsMs, 0.5),
    p99WaitMs: percentile(waitsMs, 0.99),
    longestWaitMs: percentile([...waitsMs, ...stillWaitingMs], 1),
    ...(plainWaitsMs.length > 0 && {
      plainMedianWaitMs: percentile(plainWaitsMs, 0.5),
      // In strict order every caller has the same mean wait, which is then that of all.
      strictOrderWaitMs: waitsMs.reduce((sum, ms) => sum + ms) / waitsMs.length,
    }),
  };
}
