/** The bucket's key prefixes, for the stack's policies. Only the query log has folders below it. */
export const bucketPrefixes = {
  /** Profile parts and logs, with credentials masked. */
  parts: 'parts/',
  /** Merged profiles: a cache. */
  merged: 'merged/',
  /** Presigned uploads, not yet masked. Each is deleted when it is taken in or refused. */
  uploads: 'uploads/',
  bundles: 'bundles/',
  /** The query log, in a folder for each hour. */
  queries: 'queries/',
  /** The rollups that are too large for the table. */
  usage: 'usage/',
} as const;

/** The life of what is not kept for the retention. It is the shortest that a lifecycle rule allows. */
export const temporaryObjectDays = 1;
export const temporaryObjectMs = temporaryObjectDays * 86_400_000;

/** When objects expire. Unfinished multipart uploads should be aborted after a day as well. */
export function lifecycleRules(retentionDays: number): { prefix: string; days: number }[] {
  const retained = Math.ceil(retentionDays);
  const days: Record<string, number> = {
    [bucketPrefixes.parts]: retained,
    [bucketPrefixes.queries]: retained,
    // A day's rollup may have been written as the day began, and must outlive its item.
    [bucketPrefixes.usage]: retained + 2,
  };
  return Object.values(bucketPrefixes).map((prefix) => ({
    prefix,
    days: days[prefix] ?? temporaryObjectDays,
  }));
}
