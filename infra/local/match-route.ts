import type { Route } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';
import { Problem } from '../../shared/core/problem.ts';

export interface RouteMatch {
  route: Route;
  /** Decoded, as API Gateway passes it. */
  path: string;
  search: string;
  params?: Record<string, string>;
}

/** `{` sorts after letters, so a fixed segment is tried before a variable, as in API Gateway. */
const patterns = Object.values<Route>(routes)
  .sort((a, b) => (a.path < b.path ? -1 : 1))
  .map((route) => ({
    route,
    pattern: new RegExp(`^${route.path.replaceAll(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`),
  }));

export function matchRoute(method = '', url = ''): RouteMatch | undefined {
  const [encodedPath = '', ...rest] = url.split('?');
  const path = decodePath(encodedPath);
  for (const { route, pattern } of patterns) {
    const match = route.method === method && pattern.exec(path);
    if (match) return { route, path, search: rest.join('?'), params: match.groups };
  }
  return undefined;
}

function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    throw new Problem('invalid-request', 'The path has a broken percent-encoding.');
  }
}
