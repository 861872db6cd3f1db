import { Bucket } from '../../shared/aws/bucket.ts';
import { invokeLater } from '../../shared/aws/invoke.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { BundleService, type StartWorker } from '../../shared/bundles/bundle-service.ts';
import { bundleWorkerVariable } from '../../shared/bundles/bundle-task.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { supportBundleHandler } from './handler.ts';

const platform = lambdaPlatform();
const bucket = new Bucket(platform.settings.bucketName);
const startWorker: StartWorker = (task) => invokeLater(process.env[bundleWorkerVariable], task);

const bundles = new BundleService(platform, new ConfigSource(platform), bucket, startWorker);

export const handler = supportBundleHandler(platform, bundles);
