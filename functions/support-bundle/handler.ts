import { routes } from '../../shared/api/routes.ts';
import type { BundleService, BundleStatus } from '../../shared/bundles/bundle-service.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import type { Platform } from '../../shared/platform/platform.ts';

export const supportBundleHandler = (platform: Platform, bundles: BundleService) =>
  apiHandler(platform, [
    endpoint(routes.createBundle, async ({ caller, params, body }) =>
      reply(params.jobId, await bundles.create(caller, params.jobId, body)),
    ),
    endpoint(routes.getBundle, async ({ caller, params }) =>
      reply(params.jobId, await bundles.get(caller, params)),
    ),
  ]);

function reply(jobId: string, body: BundleStatus) {
  if (body.state === 'ready') return ok(body);
  const location = `/v1/jobs/${jobId}/support-bundle/${body.bundleId}`;
  return { status: 202 as const, body, headers: { location, 'retry-after': '1' } };
}
