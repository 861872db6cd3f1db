import { Problem } from '../../core/problem.ts';

/** Enough for a caller that loses a race at every slot of the largest pool, twice. */
const maxRounds = 80;

/** Repeats a look and a conditional write, which gives `undefined` if another write came between. */
export async function untilDecided<Result>(
  round: () => Promise<Result | undefined>,
): Promise<Result> {
  for (let count = 0; count < maxRounds; count++) {
    const result = await round();
    if (result !== undefined) return result;
  }
  throw new Problem('unavailable', 'The slot keeps changing. Send the same request again.');
}
