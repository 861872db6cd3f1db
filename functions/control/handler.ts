import { routes } from '../../shared/api/routes.ts';
import type { Platform } from '../../shared/aws/platform.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';

export const controlHandler = (platform: Platform) =>
  apiHandler(platform, [
    endpoint(routes.health, () => ok({ status: 'ok' as const })),
    endpoint(routes.whoami, ({ caller }) => ok(caller)),
  ]);
