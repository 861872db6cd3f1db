import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { Bucket } from '../../shared/aws/bucket.ts';
import { clientOptions, storeProblem } from '../../shared/aws/client-options.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { BundleService, type StartWorker } from '../../shared/bundles/bundle-service.ts';
import { bundleWorkerVariable } from '../../shared/bundles/bundle-task.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { supportBundleHandler } from './handler.ts';

const platform = lambdaPlatform();
const bucket = new Bucket(platform.settings.bucketName);
const lambda = new LambdaClient(clientOptions());

const startWorker: StartWorker = async (task) => {
  const command = new InvokeCommand({
    FunctionName: process.env[bundleWorkerVariable],
    InvocationType: 'Event',
    Payload: JSON.stringify(task),
  });
  await lambda.send(command).catch((error: Error) => Promise.reject(storeProblem(error)));
};

const bundles = new BundleService(platform, new ConfigSource(platform), bucket, startWorker);

export const handler = supportBundleHandler(platform, bundles);
