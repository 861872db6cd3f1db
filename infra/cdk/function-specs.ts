import type { ApiFunction } from '../../shared/api/route.ts';
import type { bucketPrefixes } from '../../shared/aws/bucket-schema.ts';
import { workerTimeoutSeconds } from '../../shared/bundles/bundle-task.ts';
import { type IndexName, tableSchema } from '../../shared/platform/table-schema.ts';

type TableAction = 'GetItem' | 'BatchGetItem' | 'Query' | 'PutItem' | 'UpdateItem' | 'DeleteItem';
type ObjectAction = 'GetObject' | 'PutObject' | 'DeleteObject';

export type FunctionName = ApiFunction | 'bundle-worker' | 'lease-cleanup' | 'configure';

/** A function's size, and all that it may do. A test compares this with what each one does. */
export interface FunctionSpec {
  description: string;
  memoryMb: number;
  timeoutSeconds: number;
  table: TableAction[];
  /** The indexes that it queries. */
  indexes?: readonly IndexName[];
  /** By prefix. This includes what the URLs that it signs will do. */
  objects?: Partial<Record<keyof typeof bucketPrefixes, ObjectAction[]>>;
}

/** Just inside API Gateway's 30 s, so that a slow call gets Sluice's own answer. */
const api = { memoryMb: 512, timeoutSeconds: 29 };

/** The most that a new account may give a function. Large profiles need it. */
const mostMemoryMb = 3008;

/** The least that gives a function a whole core. */
const oneCoreMb = 1769;

const allButDelete: TableAction[] = ['GetItem', 'BatchGetItem', 'Query', 'PutItem', 'UpdateItem'];

/** Whoever touches a gate may have to rewrite it, and to move its tickets in. */
const admission: TableAction[] = [...allButDelete, 'DeleteItem'];

export const functionSpecs: Record<FunctionName, FunctionSpec> = {
  allocate: { ...api, description: 'Allocates leases', table: admission },
  renew: { ...api, description: 'Renews leases, and waits for them', table: admission },
  release: { ...api, description: 'Releases leases', table: admission },
  sync: {
    ...api,
    description: "Keeps gateways' slots, and stores their queries",
    table: admission,
    objects: { queries: ['PutObject'] },
  },
  control: { ...api, description: 'Serves queues and the configuration', table: admission },
  'pool-acquire': { ...api, description: 'Finds or launches engines', table: allButDelete },
  engines: {
    ...api,
    description: 'Serves engines and their sessions',
    table: ['GetItem', 'Query', 'UpdateItem'],
  },
  jobs: {
    ...api,
    description: 'Serves job history, usage, profiles and diagnoses',
    memoryMb: mostMemoryMb,
    table: allButDelete,
    indexes: tableSchema.indexes,
    objects: {
      parts: ['GetObject', 'PutObject'],
      merged: ['GetObject', 'PutObject', 'DeleteObject'],
      uploads: ['GetObject', 'PutObject', 'DeleteObject'],
      queries: ['GetObject', 'PutObject'],
      usage: ['GetObject'],
    },
  },
  'support-bundle': {
    ...api,
    description: 'Builds small support bundles, and hands out all',
    memoryMb: oneCoreMb,
    table: allButDelete,
    objects: { parts: ['GetObject'], bundles: ['GetObject', 'PutObject'] },
  },
  'bundle-worker': {
    description: 'Builds large support bundles',
    memoryMb: mostMemoryMb,
    timeoutSeconds: workerTimeoutSeconds,
    table: allButDelete,
    objects: { parts: ['GetObject'], bundles: ['PutObject'] },
  },
  'lease-cleanup': {
    description: 'Reclaims what has expired, and counts usage, each minute',
    memoryMb: 512,
    timeoutSeconds: 110,
    table: admission,
    indexes: ['byState', 'byTime'],
    objects: { queries: ['GetObject'], usage: ['GetObject', 'PutObject', 'DeleteObject'] },
  },
  configure: {
    description: "Applies the deployment's configuration document",
    memoryMb: 512,
    timeoutSeconds: 120,
    table: admission,
  },
};

/** Its launchers add their own rights. */
export const engineWorkerSpec: FunctionSpec = {
  description: 'Starts and stops engines',
  memoryMb: 512,
  timeoutSeconds: 110,
  table: ['GetItem', 'Query', 'PutItem', 'UpdateItem'],
};
