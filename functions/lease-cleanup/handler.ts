import middy from '@middy/core';
import type { Platform } from '../../shared/platform/platform.ts';

/**
 * One area's cleanup. It is a backstop, so it must be safe to run twice at once, and to cut short.
 * It returns counts of what it did, for the log.
 */
export type Sweep = () => Promise<Record<string, number>>;

/** Runs every sweep, whichever of them fails. Only a run without a failure counts as a cleanup. */
export const cleanupHandler = ({ log, metrics }: Platform, sweeps: Record<string, Sweep>) =>
  middy().handler(async () => {
    const failed: string[] = [];
    for (const [name, sweep] of Object.entries(sweeps)) {
      try {
        log.info('swept', { sweep: name, ...(await sweep()) });
      } catch (error) {
        log.error('sweep failed', { sweep: name, error });
        failed.push(name);
      }
    }
    if (failed.length > 0) throw new Error(`These sweeps failed: ${failed.join(', ')}.`);
    metrics.record('Cleanups', 1);
  });
