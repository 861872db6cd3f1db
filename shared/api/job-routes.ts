import type { Route } from './route.ts';

export const jobRoutes = {} as const satisfies Record<string, Route>;
