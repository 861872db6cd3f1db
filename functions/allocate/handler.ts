import type { Admission } from '../../shared/admission/admission.ts';
import { leaseRoutes } from '../../shared/api/lease-routes.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint } from '../../shared/http/endpoint.ts';
import { leaseReply } from '../../shared/http/lease-reply.ts';

export const allocateHandler = ({ stores, leases }: Admission) =>
  apiHandler(stores, [
    endpoint(leaseRoutes.allocate, async ({ caller, body }) =>
      leaseReply(await leases.allocate(caller, body)),
    ),
  ]);
