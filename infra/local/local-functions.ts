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
import type { Admission } from '../../shared/admission/admission.ts';
import { Bucket } from '../../shared/aws/bucket.ts';
import type { Connection } from '../../shared/aws/client-options.ts';
import { BundleBuilder } from '../../shared/bundles/bundle-builder.ts';
import { BundleService, type StartWorker } from '../../shared/bundles/bundle-service.ts';
import { workerTimeoutSeconds } from '../../shared/bundles/bundle-task.ts';
import type { ConfigSource } from '../../shared/config/config-source.ts';
import { JobRuns } from '../../shared/jobs/job-runs.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { lambdaContext } from './api-event.ts';
import type { ApiHandlers } from './gateway.ts';
import { localRetention } from './local-retention.ts';

/** What local mode gives the functions in place of Lambda's environment. */
interface LocalEnvironment {
  platform: Platform;
  config: ConfigSource;
  admission: Admission;
  s3: Connection;
  dataDir: string;
}

/** Every function, wired to run in one process, where they share their services. */
export function localFunctions({ platform, config, admission, s3, dataDir }: LocalEnvironment) {
  const pools = createPools(platform, config);
  const bucket = new Bucket(platform.settings.bucketName, s3);
  const bundles = new BundleService(platform, config, bucket, localWorker(platform, bucket));
  const runs = new JobRuns(platform);
  const handlers: ApiHandlers = {
    allocate: allocateHandler(admission),
    renew: renewHandler(admission),
    release: releaseHandler(admission),
    control: controlHandler(admission),
    'pool-acquire': poolAcquireHandler(platform, pools),
    engines: enginesHandler(platform, pools),
    jobs: jobsHandler(platform, bucket),
    'support-bundle': supportBundleHandler(platform, bundles),
  };
  const cleanup = cleanupHandler(platform, {
    leases: admission.sweep,
    pools: pools.sweep,
    runs: () => runs.endAbandoned(),
    retention: localRetention(platform, dataDir),
  });
  return { handlers, cleanUp: () => cleanup({}, lambdaContext('lease-cleanup', 300_000)) };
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
