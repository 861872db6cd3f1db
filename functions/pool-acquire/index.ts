import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { lambdaWorkers } from '../../shared/launchers/aws/lambda-workers.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { poolAcquireHandler } from './handler.ts';

const platform = lambdaPlatform();

export const handler = poolAcquireHandler(
  platform,
  createPools(platform, new ConfigSource(platform), lambdaWorkers()),
);
