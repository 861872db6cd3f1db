import type { Admission } from '../../shared/admission/admission.ts';
import { syncRoutes } from '../../shared/api/sync-routes.ts';
import { settle } from '../../shared/core/settle.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import type { QueryLog } from '../../shared/usage/log/query-log.ts';

export const syncHandler = ({ stores, keptSlots }: Admission, queryLog: QueryLog) =>
  apiHandler(stores, [
    endpoint(syncRoutes.sync, async ({ caller, body }) => {
      const [reply] = await settle([
        keptSlots.sync(caller, body),
        body.log && queryLog.store(body.log),
      ]);
      return ok(reply);
    }),
  ]);
