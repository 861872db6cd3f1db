import { Bucket, patientTimeoutMs } from '../../shared/aws/bucket.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { BundleBuilder } from '../../shared/bundles/bundle-builder.ts';
import { bundleWorkerHandler } from './handler.ts';

const platform = lambdaPlatform();
const bucket = new Bucket(platform.settings.bucketName, {}, patientTimeoutMs);
const builder = new BundleBuilder(platform, bucket);

export const handler = bundleWorkerHandler(platform, builder);
