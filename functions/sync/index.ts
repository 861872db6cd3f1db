import { createAdmission } from '../../shared/admission/admission.ts';
import { Bucket } from '../../shared/aws/bucket.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { QueryLog } from '../../shared/usage/log/query-log.ts';
import { syncHandler } from './handler.ts';

const platform = lambdaPlatform();

export const handler = syncHandler(
  createAdmission(platform, new ConfigSource(platform)),
  new QueryLog(platform, new Bucket(platform.settings.bucketName)),
);
