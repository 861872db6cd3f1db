/**
 * All that the SDK needs of the route table at run time, as plain data. The package's build writes
 * this module's values in its place, so that importing the SDK loads no schema.
 */

import * as z from 'zod';
import { waitSeconds } from '../../shared/api/fields.ts';
import type { Route } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';

export { maxLeasesInRenewal } from '../../shared/api/lease-routes.ts';

interface RouteShape {
  method: string;
  path: string;
  places: Record<string, 'path' | 'query' | 'header'>;
  body?: 'json' | 'bytes';
  /** How long the server may hold the call open, unless the caller says otherwise. */
  defaultWaitSeconds?: number;
  /** Whether its work grows with a file or the configuration, so that it may take long. */
  isSlow: boolean;
}

export const routeShapes = Object.fromEntries(
  Object.entries<Route>(routes).map(([name, route]) => [name, shapeOf(route)]),
) as Record<keyof typeof routes, RouteShape>;

function shapeOf({ method, path, params, query, headers, body }: Route): RouteShape {
  const places = Object.entries({ path: params, query, header: headers }).flatMap(([place, part]) =>
    Object.keys(part?.shape ?? {}).map((field) => [field, place]),
  );
  const kind = body === 'bytes' ? body : body && 'json';
  const isHeld = body instanceof z.ZodObject && 'waitSeconds' in body.shape;
  return {
    method,
    path,
    places: Object.fromEntries(places),
    body: kind,
    defaultWaitSeconds: isHeld ? waitSeconds.parse(undefined) : undefined,
    isSlow: method === 'PUT' || /\/(attempts|support-bundle)\b/.test(path),
  };
}
