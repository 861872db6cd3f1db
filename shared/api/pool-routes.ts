import type { Route } from './route.ts';

export const poolRoutes = {} as const satisfies Record<string, Route>;
