import { Bucket } from '../../shared/aws/bucket.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { jobsHandler } from './handler.ts';

const platform = lambdaPlatform();

export const handler = jobsHandler(platform, new Bucket(platform.settings.bucketName));
