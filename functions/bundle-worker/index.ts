import { Bucket } from '../../shared/aws/bucket.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { BundleBuilder } from '../../shared/bundles/bundle-builder.ts';
import { bundleWorkerHandler } from './handler.ts';

const platform = lambdaPlatform();
const builder = new BundleBuilder(platform, new Bucket(platform.settings.bucketName));

export const handler = bundleWorkerHandler(platform, builder);
