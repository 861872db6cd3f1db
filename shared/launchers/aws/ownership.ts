import { digest } from '../../core/digest.ts';
import { engineTag, ownerTag } from './names.ts';

/** How one launcher of one deployment marks what it starts, in a cluster that others may share. */
export function ownership(tableName: string, engineType: string) {
  return {
    /** No two deployments in a region share a table, whatever they are named. */
    mark: `sluice-${digest(`${tableName}/${engineType}`, 22)}`,
    tags: (engineId: string) => ({ [ownerTag]: tableName, [engineTag]: engineId }),
  };
}

export type Ownership = ReturnType<typeof ownership>;
