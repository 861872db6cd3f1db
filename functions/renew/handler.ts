import type { Admission } from '../../shared/admission/admission.ts';
import { leaseRoutes } from '../../shared/api/lease-routes.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import { leaseReply } from '../../shared/http/lease-reply.ts';

export const renewHandler = ({ stores, leases }: Admission) =>
  apiHandler(stores, [
    endpoint(leaseRoutes.renew, async ({ caller, params, body }) =>
      leaseReply(await leases.renew(caller, params.leaseId, body.waitSeconds)),
    ),
    endpoint(leaseRoutes.renewMany, async ({ caller, body }) =>
      ok({ leases: await leases.renewMany(caller, body.leaseIds, body.waitSeconds) }),
    ),
  ]);
