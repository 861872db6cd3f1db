import { useEffect, useRef, useState } from 'preact/hooks';
import { UnavailableError } from '../../sdk/errors.ts';
import { now } from '../../sdk/timing.ts';
import { rest, untilVisible } from './contact.ts';

/** A value from the server. After a failure it has the error, and the last value too. */
export interface Live<Value> {
  value?: Value;
  error?: unknown;
  refresh(): void;
}

interface Load {
  tookMs: number;
  error: unknown;
}

const retryMs = 3000;
const restPerLoad = 4;
const longestRestMs = 60_000;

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
      let previous: Load | undefined;
      for (let restMs: number | undefined = 0; restMs !== undefined; ) {
        await rest(restMs, signal);
        await untilVisible(signal);
        const startedAt = now();
        const result = await latest.current({ signal }).then(
          (value) => ({ value, error: undefined }),
          (error: unknown) => ({ error }),
        );
        signal.throwIfAborted();
        setLoaded((old) => ({ ...(old?.key === key && old), key, ...result }));
        const last = { tookMs: now() - startedAt, error: result.error };
        restMs = restAfter(last, previous, everyMs);
        previous = last;
      }
    }
    // It fails only when it is stopped.
    poll().catch(() => {});
    return () => stop.abort();
  }, [key, everyMs, refreshes]);

  return { ...(loaded?.key === key && loaded), refresh: () => setRefreshes((count) => count + 1) };
}

/**
 * A slow server is polled less. It counts as slow only after two slow loads that ended alike, since
 * a single one may have waited for a suspended server to wake.
 */
function restAfter(last: Load, previous: Load | undefined, everyMs: number | undefined) {
  const isUnanswered = last.error instanceof UnavailableError;
  const wantedMs = isUnanswered ? Math.min(everyMs ?? retryMs, retryMs) : everyMs;
  const endedAlike = previous && !previous.error === !last.error;
  const slowMs = endedAlike ? Math.min(last.tookMs, previous.tookMs) : 0;
  const earnedMs = isUnanswered ? slowMs : restPerLoad * slowMs;
  return wantedMs && Math.max(wantedMs, Math.min(earnedMs, longestRestMs));
}
