import { poolRoutes } from '../../shared/api/pool-routes.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import type { Pools } from '../../shared/pools/pools.ts';

export const poolAcquireHandler = (platform: Platform, pools: Pools) =>
  apiHandler(platform, [
    endpoint(poolRoutes.acquireEngine, async ({ caller, body }) => {
      const answer = await pools.acquire(caller, body);
      return answer.action === 'wait' ? { status: 202 as const, body: answer } : ok(answer);
    }),
  ]);
