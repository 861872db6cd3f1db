import type { UsageRow } from '../../../shared/api/usage-routes.ts';
import { messageOf } from '../../sdk/errors.ts';
import type { Guard } from './guard.ts';

const periodMs = 7 * 86_400_000;
const everyMs = 15 * 60_000;

/**
 * Teaches a guard the run times that other proxies have seen, and this one before it was restarted.
 * It resolves after its first try, with the function that stops it from asking again.
 */
export async function learnFromUsage({ predictor, options }: Guard): Promise<() => void> {
  async function learn(timeoutMs: number): Promise<void> {
    const from = new Date(Date.now() - periodMs).toISOString();
    const once = { retryForMs: 0, timeoutMs };
    try {
      const { body } = await options.sluice.connection.call(
        'getUsage',
        { by: 'shape', from },
        once,
      );
      for (const row of body.rows.filter(isTelling)) predictor.learn(row.key, row.runMs.p10);
    } catch (error) {
      options.log.warn('Could not read earlier run times.', { cause: messageOf(error) });
    }
  }
  await learn(5000);
  const timer = setInterval(() => learn(30_000), everyMs).unref();
  return () => clearInterval(timer);
}

/** If the quickest tenth of a shape's runs may all have been cut short, only a long time means much. */
function isTelling({ queries, failed, canceled, runMs }: UsageRow): boolean {
  return (failed + canceled) * 10 < queries || runMs.p10 > 1000;
}
