import { Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import * as dynamodb from 'aws-cdk-lib/aws-dynamodb';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import * as s3 from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { lifecycleRules, temporaryObjectDays } from '../../shared/aws/bucket-schema.ts';
import { tableSchema } from '../../shared/platform/table-schema.ts';
import type { CheckedProps } from './check-props.ts';

export function createTable(scope: Construct, props: CheckedProps): dynamodb.Table {
  const { retainData, encryptionKey } = props;
  const key = (name: string) => ({ name, type: dynamodb.AttributeType.STRING });
  const table = new dynamodb.Table(scope, 'Table', {
    partitionKey: key(tableSchema.partitionKey),
    sortKey: key(tableSchema.sortKey),
    timeToLiveAttribute: tableSchema.timeToLive,
    billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    encryptionKey,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: retainData },
    deletionProtection: retainData,
    removalPolicy: removalPolicy(props),
  });
  for (const indexName of tableSchema.indexes) {
    table.addGlobalSecondaryIndex({
      indexName,
      partitionKey: key(indexName),
      sortKey: key(tableSchema.indexSortKey),
      projectionType: dynamodb.ProjectionType.KEYS_ONLY,
    });
  }
  if (!retainData) {
    Validations.of(table).acknowledge({
      id: 'AwsSolutions-DDB3',
      reason: 'This deployment is set to keep no data past its stack.',
    });
  }
  return table;
}

export function createBucket(scope: Construct, props: CheckedProps): s3.Bucket {
  const { retainData, encryptionKey } = props;
  const bucket = new s3.Bucket(scope, 'Bucket', {
    blockPublicAccess: s3.BlockPublicAccess.BLOCK_ALL,
    objectOwnership: s3.ObjectOwnership.BUCKET_OWNER_ENFORCED,
    enforceSSL: true,
    minimumTLSVersion: 1.2,
    encryption: encryptionKey ? s3.BucketEncryption.KMS : s3.BucketEncryption.S3_MANAGED,
    encryptionKey,
    bucketKeyEnabled: encryptionKey && true,
    lifecycleRules: [
      { abortIncompleteMultipartUploadAfter: Duration.days(temporaryObjectDays) },
      ...lifecycleRules(props.retentionDays).map(({ prefix, days }) => ({
        prefix,
        expiration: Duration.days(days),
      })),
    ],
    removalPolicy: removalPolicy(props),
    autoDeleteObjects: !retainData,
  });
  Validations.of(bucket).acknowledge({
    id: 'AwsSolutions-S1',
    reason:
      'Only the functions and the short-lived URLs that they sign reach the bucket. The API logs who asked for each.',
  });
  return bucket;
}

export function createLogGroup(scope: Construct, props: CheckedProps, name?: string): LogGroup {
  return new LogGroup(scope, 'Logs', {
    logGroupName: name,
    retention: props.logRetentionDays,
    // A named group that outlived the rollback of its creation would make the next try fail.
    removalPolicy:
      name && props.retainData ? RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE : removalPolicy(props),
  });
}

function removalPolicy({ retainData }: CheckedProps): RemovalPolicy {
  return retainData ? RemovalPolicy.RETAIN : RemovalPolicy.DESTROY;
}
