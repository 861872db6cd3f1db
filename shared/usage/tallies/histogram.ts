/**
 * Lengths of time, counted in buckets that are each 9% wider than the last. It is a flat list of
 * `bucket, count` pairs in rising order, which is also how it is stored.
 */
export type Histogram = number[];

const bucketsPerDoubling = 8;
/** Bucket 0 holds what is shorter than this, and reads as 0. */
const shortestMs = 1 / 16;

export function histogramOf(ms: number): Histogram {
  return [Math.max(0, Math.floor(Math.log2(ms / shortestMs) * bucketsPerDoubling) + 1), 1];
}

export function addHistogram(sum: Histogram, more: Histogram): void {
  let at = 0;
  for (let next = 0; next < more.length; next += 2) {
    const bucket = more[next] as number;
    const count = more[next + 1] as number;
    while (at < sum.length && (sum[at] as number) < bucket) at += 2;
    if (sum[at] === bucket) (sum[at + 1] as number) += count;
    else sum.splice(at, 0, bucket, count);
  }
}

/** The time of the `rank`th shortest, from 1, to within 4.5%. */
export function timeAtRank(histogram: Histogram, rank: number): number {
  let seen = 0;
  for (let at = 0; at < histogram.length; at += 2) {
    const bucket = histogram[at] as number;
    seen += histogram[at + 1] as number;
    if (seen >= rank) return bucket && shortestMs * 2 ** ((bucket - 0.5) / bucketsPerDoubling);
  }
  return 0;
}
