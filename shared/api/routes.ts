import { jobRoutes } from './job-routes.ts';
import { poolRoutes } from './pool-routes.ts';
import { serviceRoutes } from './service-routes.ts';

/** The whole API, by operation name. */
export const routes = { ...serviceRoutes, ...poolRoutes, ...jobRoutes };
