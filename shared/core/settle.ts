/**
 * Like `Promise.all`, but it fails only once every promise has settled.
 *
 * Lambda freezes whatever still runs when a handler returns, and thaws it during some later call.
 * Run parallel writes through this, so that a failure leaves none behind to land late.
 */
export async function settle<const T extends readonly unknown[]>(work: T) {
  await Promise.allSettled(work);
  return Promise.all(work);
}
