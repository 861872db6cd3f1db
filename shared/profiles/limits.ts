const mebibyte = 1024 * 1024;

/** Of one part, as it is sent and again once gzip has been expanded. */
export const maxPartBytes = 200 * mebibyte;

/** Of the parts that are merged into one profile. */
export const maxProfileBytes = 400 * mebibyte;

/** Real profiles stay under 20 levels, and plans of other engines under a few hundred. */
export const maxDepth = 1000;

/** Objects, lists and their members, which bound memory. A real 200 MB profile has 18 million. */
export const maxValues = 25_000_000;

/**
 * A part may have this many objects and lists, and one more for every 16 of its bytes. The smallest
 * that an engine writes, a metric, takes about 30.
 */
export const freeContainers = 100_000;
export const bytesPerContainer = 16;

/** These bound the memory of a diagnosis. 400 MiB of a wide query's profile holds 150,000 threads. */
export const maxThreads = 250_000;
export const maxOperators = 100_000;
/** Operators, each counted once for every thread that ran it. */
export const maxOperatorRuns = 2_000_000;

/** Merging creates every phase up to the highest that it sees. */
export const maxPhaseId = 9999;
