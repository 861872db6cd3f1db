import { Problem } from '../core/problem.ts';
import type { ConfigStore, ConfigVersion } from './config-store.ts';

/** Versions of the configuration, newest first, from `newest` or else from the one in force. */
export async function configVersions(
  store: ConfigStore,
  limit: number,
  newest = Infinity,
): Promise<ConfigVersion[]> {
  const current = await store.read();
  if (newest < current.version) return store.earlierVersions(newest, limit);
  return [current, ...(await store.earlierVersions(current.version - 1, limit - 1))];
}

export async function configVersion(store: ConfigStore, version: number): Promise<ConfigVersion> {
  const [found] = await configVersions(store, 1, version);
  if (found?.version === version) return found;
  throw new Problem('not-found', `There is no version ${version}. See GET /v1/config/versions.`);
}
