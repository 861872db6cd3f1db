import { systemClock } from '../../../shared/core/clock.ts';
import type { Connection } from '../connection.ts';
import type { Leases } from '../leases/leases.ts';
import { now } from '../timing.ts';
import { SlotKeeper } from './slot-keeper.ts';
import type { KeepOptions } from './surroundings.ts';

/** A batch of the log may be a megabyte, and goes to the bucket. */
const logTimeoutMs = 30_000;

/** A keeper in the real world. This module loads the rules' code, so only those who keep slots import it. */
export function startKeeping(
  connection: Connection,
  leases: Leases,
  holder: string,
  options: KeepOptions,
): SlotKeeper {
  const origin = Date.now() - now();
  return new SlotKeeper(
    {
      clock: { now: () => origin + now(), after: systemClock.after },
      newId: () => crypto.randomUUID(),
      async sync(request) {
        const timeoutMs = request.log && logTimeoutMs;
        return (await connection.call('sync', request, { retryForMs: 0, timeoutMs })).body;
      },
      acquireAlone: (request) => leases.acquire(request),
      warn: (message) => process.emitWarning(message, 'SluiceWarning'),
      holder,
      retryForMs: connection.retryForMs,
    },
    options,
  );
}
