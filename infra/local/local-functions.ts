import { allocateHandler } from '../../functions/allocate/handler.ts';
import { bundleWorkerHandler } from '../../functions/bundle-worker/handler.ts';
import { controlHandler } from '../../functions/control/handler.ts';
import { enginesHandler } from '../../functions/engines/handler.ts';
import { jobsHandler } from '../../functions/jobs/handler.ts';
import { cleanupHandler } from '../../functions/lease-cleanup/handler.ts';
import { poolAcquireHandler } from '../../functions/pool-acquire/handler.ts';
import { releaseHandler } from '../../functions/release/handler.ts';
import { renewHandler } from '../../functions/renew/handler.ts';
import { supportBundleHandler } from '../../functions/support-bundle/handler.ts';
import { syncHandler } from '../../functions/sync/handler.ts';
import { createAdmission } from '../../shared/admission/admission.ts';
import { Bucket, patientTimeoutMs } from '../../shared/aws/bucket.ts';
import type { Connection } from '../../shared/aws/client-options.ts';
import { BundleBuilder } from '../../shared/bundles/bundle-builder.ts';
import { BundleService, type StartWorker } from '../../shared/bundles/bundle-service.ts';
import { workerTimeoutSeconds } from '../../shared/bundles/bundle-task.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { JobRuns } from '../../shared/jobs/job-runs.ts';
import type { CommandLaunchers } from '../../shared/launchers/local/command-launcher.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { QueryLog } from '../../shared/usage/log/query-log.ts';
import { UsageCounter } from '../../shared/usage/rollup/usage-counter.ts';
import { lambdaContext } from './api-event.ts';
import type { ApiHandlers } from './gateway.ts';
import { localLaunchers } from './local-launchers.ts';
import { localRetention } from './local-retention.ts';

/** What local mode gives the functions in place of Lambda's environment. */
export interface LocalEnvironment {
  s3: Connection;
  dataDir: string;
  /** When the server started, or the process that built its bundles last ended. */
  buildsLostAt: number;
}

/** Every function, wired to run in one process, where they share their services. */
export function localFunctions(
  platform: Platform,
  { s3, dataDir, buildsLostAt }: LocalEnvironment,
  commands?: CommandLaunchers,
) {
  const config = new ConfigSource(platform);
  const admission = createAdmission(platform, config);
  const launchers = commands && localLaunchers(platform, config, commands);
  const pools = launchers?.pools ?? createPools(platform, config);
  // The embedded bucket says nothing while it joins the parts of a large object.
  const timeoutMs = s3.socketPath ? patientTimeoutMs : undefined;
  const bucket = new Bucket(platform.settings.bucketName, s3, timeoutMs);
  const worker = localWorker(platform, bucket);
  const bundles = new BundleService(platform, config, bucket, worker, buildsLostAt);
  const runs = new JobRuns(platform);
  const usage = new UsageCounter(platform, bucket);
  const handlers: ApiHandlers = {
    allocate: allocateHandler(admission),
    renew: renewHandler(admission),
    release: releaseHandler(admission),
    sync: syncHandler(admission, new QueryLog(platform, bucket)),
    control: controlHandler(admission),
    'pool-acquire': poolAcquireHandler(platform, pools),
    engines: enginesHandler(platform, pools),
    jobs: jobsHandler(platform, bucket),
    'support-bundle': supportBundleHandler(platform, bundles),
  };
  const cleanup = cleanupHandler(platform, {
    leases: admission.sweep,
    pools: pools.sweep,
    ...(launchers && { launchers: launchers.sweep }),
    runs: () => runs.endAbandoned(),
    usage: () => usage.sweep(),
    retention: localRetention(platform, dataDir),
  });
  return {
    handlers,
    admission,
    launchers,
    refreshConfig: () => config.reload(),
    cleanUp: () => cleanup({}, lambdaContext('lease-cleanup', 300_000)),
  };
}

/** Runs the worker in this process, on one bundle at a time, since they share its memory. */
function localWorker(platform: Platform, bucket: Bucket): StartWorker {
  const worker = bundleWorkerHandler(platform, new BundleBuilder(platform, bucket));
  let line = Promise.resolve();
  return async (task) => {
    const run = () => worker(task, lambdaContext('bundle-worker', workerTimeoutSeconds * 1000));
    // The handler has logged the failure, and the bundle's record tells of it.
    line = line.then(run).catch(() => {});
  };
}
