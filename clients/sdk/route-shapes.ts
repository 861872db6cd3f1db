/**
 * All that the SDK needs of the route table at run time, as plain data. The package's build writes
 * this module's values in its place, so that importing the SDK loads no schema.
 */

import type { Route } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';

export { maxLeasesInRenewal } from '../../shared/api/lease-routes.ts';

interface RouteShape {
  method: string;
  path: string;
  places: Record<string, 'path' | 'query' | 'header'>;
  body?: 'json' | 'bytes';
}

export const routeShapes = Object.fromEntries(
  Object.entries<Route>(routes).map(([name, route]) => [name, shapeOf(route)]),
) as Record<keyof typeof routes, RouteShape>;

function shapeOf({ method, path, params, query, headers, body }: Route): RouteShape {
  const places = Object.entries({ path: params, query, header: headers }).flatMap(([place, part]) =>
    Object.keys(part?.shape ?? {}).map((field) => [field, place]),
  );
  const kind = body === 'bytes' ? body : body && 'json';
  return { method, path, places: Object.fromEntries(places), body: kind };
}
