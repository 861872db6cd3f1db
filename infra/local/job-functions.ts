import { bundleWorkerHandler } from '../../functions/bundle-worker/handler.ts';
import { jobsHandler } from '../../functions/jobs/handler.ts';
import { supportBundleHandler } from '../../functions/support-bundle/handler.ts';
import { Bucket } from '../../shared/aws/bucket.ts';
import type { Platform } from '../../shared/aws/platform.ts';
import { BundleBuilder } from '../../shared/bundles/bundle-builder.ts';
import { BundleService, type StartWorker } from '../../shared/bundles/bundle-service.ts';
import { JobRuns } from '../../shared/jobs/job-runs.ts';
import { lambdaContext } from './api-event.ts';
import type { LocalEnvironment, LocalFunctions } from './local-functions.ts';
import { localRetention } from './local-retention.ts';

export function jobFunctions({ platform, config, s3, dataDir }: LocalEnvironment): LocalFunctions {
  const bucket = new Bucket(platform.settings.bucketName, s3);
  const bundles = new BundleService(platform, config, bucket, localWorker(platform, bucket));
  const runs = new JobRuns(platform);
  return {
    handlers: {
      jobs: jobsHandler(platform, bucket),
      'support-bundle': supportBundleHandler(platform, bundles),
    },
    sweeps: { runs: () => runs.endAbandoned(), retention: localRetention(platform, dataDir) },
  };
}

/** Runs the worker in this process, on one bundle at a time, since they share its memory. */
function localWorker(platform: Platform, bucket: Bucket): StartWorker {
  const worker = bundleWorkerHandler(platform, new BundleBuilder(platform, bucket));
  let line = Promise.resolve();
  return async (task) => {
    const run = () => worker(task, lambdaContext('bundle-worker', 900_000));
    // The handler has logged the failure, and the bundle's record tells of it.
    line = line.then(run).catch(() => {});
  };
}
