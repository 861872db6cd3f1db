import { configRoutes } from './config-routes.ts';
import { jobRoutes } from './job-routes.ts';
import { leaseRoutes } from './lease-routes.ts';
import { poolRoutes } from './pool-routes.ts';
import { queueRoutes } from './queue-routes.ts';
import { serviceRoutes } from './service-routes.ts';
import { syncRoutes } from './sync-routes.ts';
import { usageRoutes } from './usage-routes.ts';

/** The whole API, by operation name. */
export const routes = {
  ...serviceRoutes,
  ...leaseRoutes,
  ...syncRoutes,
  ...queueRoutes,
  ...configRoutes,
  ...poolRoutes,
  ...jobRoutes,
  ...usageRoutes,
};
