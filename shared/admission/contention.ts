import { Problem } from '../core/problem.ts';

/** Every retry loop has a bound. Past it, the caller retries, which is always safe. */
export function tooContended(gate: string): Problem {
  return new Problem('unavailable', `${gate} is changing too fast. Send the same request again.`);
}
