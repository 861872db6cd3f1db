import type { Admission } from '../../shared/admission/admission.ts';
import { serviceRoutes } from '../../shared/api/service-routes.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import { configEndpoints } from './config-endpoints.ts';
import { queueEndpoints } from './queue-endpoints.ts';

/** All of admission that is not on a query's own path: looking, explaining, and what admins do. */
export const controlHandler = (admission: Admission) =>
  apiHandler(admission.stores, [
    endpoint(serviceRoutes.health, () => ok({ status: 'ok' as const })),
    endpoint(serviceRoutes.whoami, ({ caller }) => ok(caller)),
    ...queueEndpoints(admission),
    ...configEndpoints(admission),
  ]);
