import { routes } from '../../shared/api/routes.ts';
import type { Bucket } from '../../shared/aws/bucket.ts';
import { apiHandler } from '../../shared/http/api-handler.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';
import { JobHistory } from '../../shared/jobs/job-history.ts';
import { JobList } from '../../shared/jobs/job-list.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import { ProfileIntake } from '../../shared/profiles/storage/profile-intake.ts';
import { ProfileReader } from '../../shared/profiles/storage/profile-reader.ts';
import { TrinoEvents } from '../../shared/profiles/storage/trino-events.ts';
import { QueryLog } from '../../shared/usage/log/query-log.ts';
import { QueryExport } from '../../shared/usage/reports/query-export.ts';
import { UsageReader } from '../../shared/usage/reports/usage-reader.ts';

export function jobsHandler(platform: Platform, bucket: Bucket) {
  const history = new JobHistory(platform);
  const jobs = new JobList(platform);
  const intake = new ProfileIntake(platform, bucket);
  const reader = new ProfileReader(platform, bucket);
  const trinoEvents = new TrinoEvents(intake, new QueryLog(platform, bucket));
  const usage = new UsageReader(platform, bucket);
  const queries = new QueryExport(platform, bucket);
  return apiHandler(platform, [
    endpoint(routes.listJobs, async ({ caller, query }) => ok(await jobs.page(caller, query))),
    endpoint(routes.getJob, async ({ caller, params }) =>
      ok(await history.get(caller, params.jobId)),
    ),
    endpoint(routes.getUsage, async ({ caller, query }) => ok(await usage.usage(caller, query))),
    endpoint(routes.exportQueries, async ({ caller, query }) =>
      ok(await queries.page(caller, query)),
    ),
    endpoint(routes.putPlanningPart, async ({ caller, params, query, body }) =>
      ok(await intake.putPart(caller, params, 'planning', query, body)),
    ),
    endpoint(routes.putExecutorPart, async ({ caller, params, query, body }) =>
      ok(await intake.putPart(caller, params, `executors/${params.nodeId}`, query, body)),
    ),
    endpoint(routes.putTailPart, async ({ caller, params, query, body }) =>
      ok(await intake.putPart(caller, params, 'tail', query, body)),
    ),
    endpoint(routes.putFullProfile, async ({ caller, params, query, body }) =>
      ok(await intake.putPart(caller, params, 'full', query, body)),
    ),
    endpoint(routes.postTrinoEvent, async ({ caller, body }) =>
      ok(await trinoEvents.take(caller, body)),
    ),
    endpoint(routes.createUpload, async ({ caller, params, body }) =>
      ok(await intake.createUpload(caller, params, body.sizeBytes)),
    ),
    endpoint(routes.appendLogs, async ({ caller, params, body }) =>
      ok(await intake.appendLogs(caller, params, body)),
    ),
    endpoint(routes.getProfile, async ({ caller, params }) => {
      const profile = await reader.profile(caller, params);
      if (Buffer.isBuffer(profile)) return ok(profile);
      return { status: 307 as const, body: profile, headers: { location: profile.url } };
    }),
    endpoint(routes.getOutline, async ({ caller, params }) =>
      ok(await reader.outline(caller, params)),
    ),
    endpoint(routes.getDiagnosis, async ({ caller, params }) =>
      ok(await reader.diagnosis(caller, params)),
    ),
  ]);
}
