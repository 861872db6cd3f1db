import { useEffect, useRef, useState } from 'preact/hooks';
import { UnavailableError } from '../../sdk/errors.ts';
import { delay, now } from '../../sdk/timing.ts';

/** A value from the server. After a failure it has the error, and the last value too. */
export interface Live<Value> {
  value?: Value;
  error?: unknown;
  refresh(): void;
}

/** A poll rests for four times as long as its last load took, so a slow server is polled less. */
const restPerLoad = 4;
const retryMs = 3000;

/**
 * Loads a value, and again every `everyMs` if that is given, but never while the tab is hidden. A
 * change of `key` forgets the value.
 */
export function useLive<Value>(
  key: string,
  load: (options: { signal: AbortSignal }) => Promise<Value>,
  everyMs?: number,
): Live<Value> {
  const [loaded, setLoaded] = useState<{ key: string; value?: Value; error?: unknown }>();
  const [refreshes, setRefreshes] = useState(0);
  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    async function poll() {
      for (let restMs: number | undefined = 0; restMs !== undefined; ) {
        await delay(restMs, signal);
        await untilVisible(signal);
        const startedAt = now();
        const result = await latest.current({ signal }).then(
          (value) => ({ value, error: undefined }),
          (error: unknown) => ({ error }),
        );
        signal.throwIfAborted();
        setLoaded((old) => ({ ...(old?.key === key && old), key, ...result }));
        const wantedMs =
          everyMs ?? (result.error instanceof UnavailableError ? retryMs : undefined);
        restMs =
          wantedMs && Math.max(wantedMs, Math.min(60_000, restPerLoad * (now() - startedAt)));
      }
    }
    // It fails only when it is stopped.
    poll().catch(() => {});
    return () => stop.abort();
  }, [key, everyMs, refreshes]);

  return { ...(loaded?.key === key && loaded), refresh: () => setRefreshes((count) => count + 1) };
}

async function untilVisible(signal: AbortSignal): Promise<void> {
  if (!document.hidden) return;
  await new Promise((resolve) => {
    document.addEventListener('visibilitychange', resolve, { once: true, signal });
  });
}
