import { listQueueLeases } from '../../shared/admission/admin/queue-leases.ts';
import { limitWarnings, queueLimits } from '../../shared/admission/admin/queue-limits.ts';
import {
  queueStatus,
  queueStatuses,
  statusAfterChange,
} from '../../shared/admission/admin/queue-status.ts';
import type { Admission } from '../../shared/admission/admission.ts';
import { explainRouting } from '../../shared/admission/leases/draft-lease.ts';
import { inspectLease } from '../../shared/admission/leases/inspect-lease.ts';
import { leaseRoutes } from '../../shared/api/lease-routes.ts';
import { queueRoutes } from '../../shared/api/queue-routes.ts';
import { principalOf } from '../../shared/core/caller.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import { ownLease } from '../../shared/jobs/lease-id.ts';

export const queueEndpoints = ({ stores, leases, liveConfig }: Admission) => [
  endpoint(leaseRoutes.getLease, async ({ caller, params }) =>
    ok(await inspectLease(stores, ownLease(caller, params.leaseId))),
  ),
  endpoint(leaseRoutes.revoke, async ({ caller, params, body }) =>
    ok(await leases.revoke(caller, params.leaseId, body)),
  ),
  endpoint(leaseRoutes.cancel, async ({ caller, params, body }) => {
    const reason = `canceled by ${caller.user}`;
    return ok(await leases.revoke(caller, params.leaseId, { ...body, reason, force: false }));
  }),
  endpoint(leaseRoutes.explain, async ({ caller, body }) => {
    const { config } = await stores.config.current();
    return ok(explainRouting(config, principalOf(caller, body), body, stores.clock.now()));
  }),
  endpoint(queueRoutes.listQueues, async () => ok({ queues: await queueStatuses(stores) })),
  endpoint(queueRoutes.getQueue, async ({ params }) => ok(await queueStatus(stores, params.name))),
  endpoint(queueRoutes.listQueueLeases, async ({ caller, params, query }) =>
    ok(await listQueueLeases(stores, caller, params.name, query)),
  ),
  endpoint(queueRoutes.getQueueLimits, async ({ params }) =>
    ok(queueLimits(await stores.config.reload(), params.name)),
  ),
  endpoint(queueRoutes.changeQueueLimits, async ({ caller, params: { name }, body }) => {
    const state = await liveConfig.changeLimits(name, body.changes, caller.user);
    return ok({ ...queueLimits(state, name), warnings: limitWarnings(state, name) });
  }),
  endpoint(queueRoutes.pauseQueue, async ({ caller, params, body }) => {
    await liveConfig.pause({ queue: params.name, by: caller.user, reason: body.reason });
    return ok(await statusAfterChange(stores, params.name));
  }),
  endpoint(queueRoutes.resumeQueue, async ({ params }) => {
    await liveConfig.resume(params.name);
    return ok(await statusAfterChange(stores, params.name));
  }),
];
