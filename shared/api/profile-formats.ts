/** What `?format=` takes. `presto` and `trino` are one format, Presto's and Trino's QueryInfo. */
export const profileFormats = ['dremio', 'trino', 'presto', 'postgres', 'duckdb', 'spark'] as const;
export type ProfileFormat = (typeof profileFormats)[number];
