/** Milliseconds on a clock that is never set back. Only differences mean anything. */
export const now = () => performance.now();

/** Waits, or fails with the signal's reason as soon as it aborts. */
export function delay(ms: number, signal?: AbortSignal): Promise<void> {
  return unlessAborted(signal, (resolve) => {
    const timer = setTimeout(resolve, ms);
    return () => clearTimeout(timer);
  });
}

/**
 * A promise that fails as soon as the signal aborts. `begin` arranges for it to be resolved later,
 * and returns a function that undoes this, which runs however the wait ends.
 */
export function unlessAborted<T>(
  signal: AbortSignal | undefined,
  begin: (resolve: (value: T) => void) => () => void,
): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const undo = begin((value) => {
      stopListening();
      undo();
      resolve(value);
    });
    const stopListening = onAbort(signal, (reason) => {
      undo();
      reject(reason);
    });
  });
}

/** Node warns of a leak at a signal's 11th listener, and a thousand leases may share a signal. */
const callbacksOf = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

/** Calls back when the signal aborts, or now if it has. The result stops listening. */
export function onAbort(
  signal: AbortSignal | undefined,
  callback: (reason: unknown) => void,
): () => void {
  if (signal?.aborted) callback(signal.reason);
  if (!signal || signal.aborted) return () => {};
  const callbacks = callbacksOf.get(signal) ?? new Set();
  if (!callbacksOf.has(signal)) {
    callbacksOf.set(signal, callbacks);
    signal.addEventListener('abort', () => {
      for (const each of callbacks) each(signal.reason);
    });
  }
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

/** The pause after a number of failures in a row. It is random, so that callers form no herd. */
export function backoffMs(failures: number, maxMs = 2000): number {
  return Math.min(maxMs, 50 * 2 ** failures) * (0.5 + Math.random() / 2);
}
