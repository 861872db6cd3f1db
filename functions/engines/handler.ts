import { poolRoutes } from '../../shared/api/pool-routes.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import type { Pools } from '../../shared/pools/pools.ts';

export const enginesHandler = (platform: Platform, { engines, sessions, list }: Pools) =>
  apiHandler(platform, [
    endpoint(
      poolRoutes.registerEngine,
      async ({ params, body: { engineToken, ...registration } }) =>
        ok(await engines.register({ ...params, engineToken }, registration)),
    ),
    endpoint(poolRoutes.engineHeartbeat, async ({ params, body }) =>
      ok(await engines.heartbeat({ ...params, ...body })),
    ),
    endpoint(poolRoutes.engineStopped, async ({ params, body: { engineToken, error } }) => {
      await engines.stopped({ ...params, engineToken }, error);
      return ok({ ...params, state: 'stopped' as const });
    }),
    endpoint(poolRoutes.engineUnreachable, async ({ caller, params, body }) =>
      ok({ ...params, evicted: await engines.evict(caller, params.engineId, body) }),
    ),
    endpoint(poolRoutes.renewSession, async ({ caller, params, query }) =>
      ok(await sessions.renew(caller, { ...params, ...query })),
    ),
    endpoint(poolRoutes.endSession, async ({ caller, params, query }) => {
      await sessions.end(caller, { ...params, ...query });
      return ok({ sessionId: params.sessionId, state: 'ended' as const });
    }),
    endpoint(poolRoutes.listEngines, async ({ caller, query }) => ok(await list(caller, query))),
    endpoint(poolRoutes.getEngine, async ({ caller, params }) =>
      ok(await engines.get(caller, params.engineId)),
    ),
    endpoint(poolRoutes.drainEngine, async ({ caller, params, query }) =>
      ok({ ...params, state: await engines.drain(caller, params.engineId, query) }),
    ),
  ]);
