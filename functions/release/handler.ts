import type { Admission } from '../../shared/admission/admission.ts';
import { leaseRoutes } from '../../shared/api/lease-routes.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';

export const releaseHandler = ({ stores, leases }: Admission) =>
  apiHandler(stores, [
    endpoint(leaseRoutes.release, async ({ caller, params, body }) =>
      ok(await leases.release(caller, params.leaseId, body)),
    ),
    endpoint(leaseRoutes.deleteLease, async ({ caller, params }) =>
      ok(await leases.release(caller, params.leaseId, {})),
    ),
  ]);
