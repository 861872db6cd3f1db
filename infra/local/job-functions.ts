import { jobsHandler } from '../../functions/jobs/handler.ts';
import { Bucket } from '../../shared/aws/bucket.ts';
import { JobRuns } from '../../shared/jobs/job-runs.ts';
import type { LocalEnvironment, LocalFunctions } from './local-functions.ts';
import { localRetention } from './local-retention.ts';

export function jobFunctions({ platform, s3, dataDir }: LocalEnvironment): LocalFunctions {
  const bucket = new Bucket(platform.settings.bucketName, s3);
  const runs = new JobRuns(platform);
  return {
    handlers: { jobs: jobsHandler(platform, bucket) },
    sweeps: { runs: () => runs.endAbandoned(), retention: localRetention(platform, dataDir) },
  };
}
