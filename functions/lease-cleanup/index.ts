import { createAdmission } from '../../shared/admission/admission.ts';
import { Bucket } from '../../shared/aws/bucket.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { JobRuns } from '../../shared/jobs/job-runs.ts';
import { lambdaWorkers } from '../../shared/launchers/aws/lambda-workers.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { UsageCounter } from '../../shared/usage/rollup/usage-counter.ts';
import { cleanupHandler } from './handler.ts';

const platform = lambdaPlatform();
const config = new ConfigSource(platform);
const workers = lambdaWorkers();
const runs = new JobRuns(platform);
const usage = new UsageCounter(platform, new Bucket(platform.settings.bucketName));

export const handler = cleanupHandler(platform, {
  leases: createAdmission(platform, config).sweep,
  pools: createPools(platform, config, workers).sweep,
  ...(workers && { launchers: () => workers.ask({ sweep: true }).then(() => ({})) }),
  runs: () => runs.endAbandoned(),
  usage: () => usage.sweep(),
});
