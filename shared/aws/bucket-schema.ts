/** The bucket's key prefixes, for the stack's policies. Nothing is nested below them. */
export const bucketPrefixes = {
  /** Profile parts and logs, with credentials masked. */
  parts: 'parts/',
  /** Merged profiles: a cache. */
  merged: 'merged/',
  /** Presigned uploads, not yet masked. Each is deleted when it is taken in or refused. */
  uploads: 'uploads/',
  bundles: 'bundles/',
} as const;

/** The life of all but parts. It is the shortest that a lifecycle rule allows. */
export const temporaryObjectDays = 1;
export const temporaryObjectMs = temporaryObjectDays * 86_400_000;

/** When objects expire. Unfinished multipart uploads should be aborted after a day as well. */
export function lifecycleRules(retentionDays: number): { prefix: string; days: number }[] {
  return Object.values(bucketPrefixes).map((prefix) => ({
    prefix,
    days: prefix === bucketPrefixes.parts ? Math.ceil(retentionDays) : temporaryObjectDays,
  }));
}
