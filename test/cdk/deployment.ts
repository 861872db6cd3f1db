import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import S3rver from '@20minutes/s3rver';
import { CreateTableCommand, waitUntilTableExists } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { DynamoTable, dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { dynamoError, startStoreProxy } from '../support/store-proxy.ts';
import { apiCaller } from './api-gateway.ts';
import { awsRequest } from './aws-request.ts';
import { deployedFunction } from './deployed-function.ts';
import { account, allows, region } from './synthesize.ts';

/**
 * Stands a template up on the embedded stores. All that a function sends to AWS, and all that the
 * URLs it signs are used for, is noted in its `used`, and refused unless its policy allows it.
 * `onLateError` is given the errors of calls that one function does not wait for.
 */
export async function deploy(template, onLateError = undefined) {
  const stops = [];
  const clock = { aheadMs: 0 };
  const { endpoint, table } = await startStores(template, stops);
  const functions = {};
  const invoke = (arn, event) =>
    Object.values(functions)
      .find(({ id }) => arn.endsWith(`:${id}`))
      .invoke(event);

  for (const [name, fn] of Object.entries(template.functions)) {
    const permissions = template.permissionsOf(fn.Role.split('/')[1]);
    const used = [];
    const proxy = await startStoreProxy(endpoint);
    proxy.requests = undefined;
    proxy.intercept = (seen, forward) => {
      const asked = awsRequest(seen);
      used.push(asked);
      if (!permissions.some((each) => allows(each, asked)))
        return dynamoError(403, 'AccessDeniedException');
      if (asked.action !== 'lambda:InvokeFunction') return forward();
      void invoke(asked.resource, JSON.parse(seen.text)).catch(onLateError);
      return { status: 202 };
    };
    const deployed = deployedFunction(fn, {
      layers: template.all('LayerVersion'),
      endpoint: proxy.url,
      clock,
    });
    functions[name] = { ...deployed, id: fn.id, permissions, used };
    stops.push(proxy.stop, deployed.stop);
  }

  const cloudFormation = await startStoreProxy(endpoint);
  cloudFormation.intercept = () => ({ status: 200 });
  stops.push(cloudFormation.stop);
  const [config] = template.all('SluiceConfig');

  /** Sends the custom resource an event, and returns the answer that CloudFormation would get. */
  async function configure(RequestType, { Document }) {
    await invoke(config.ServiceToken, {
      RequestType,
      RequestId: 'request',
      LogicalResourceId: config.id,
      StackId: `arn:aws:cloudformation:${region}:${account}:stack/Test/id`,
      ResponseURL: `${cloudFormation.url}/answer`,
      ResourceProperties: { ServiceToken: config.ServiceToken, Document },
    });
    const answers = cloudFormation.requests.splice(0);
    if (answers.length !== 1) throw new Error(`CloudFormation got ${answers.length} answers.`);
    return JSON.parse(answers[0].text);
  }

  return {
    functions,
    table,
    configure,
    created: await configure('Create', config),
    as: (identity) => apiCaller(template, invoke, identity),
    cleanUp: () => invoke(template.all('Schedule')[0].Target.Arn, {}),
    advance(ms) {
      clock.aheadMs += ms;
    },
    async stop() {
      for (const stop of stops.reverse()) await stop();
    },
  };
}

/** The template's table and bucket, behind one address. */
async function startStores(template, stops) {
  const directory = await mkdtemp(join(tmpdir(), 'sluice-test-'));
  stops.push(() => rm(directory, { recursive: true, force: true }));
  const listen = (server) => {
    stops.push(() => stopListening(server));
    return listenOnLoopback(server, 0);
  };
  const configureBuckets = template.all('Bucket').map(({ id }) => ({ name: id.toLowerCase() }));
  const s3rver = new S3rver({ directory, silent: true, vhostBuckets: false, configureBuckets });
  await s3rver.configureBuckets();
  const serveBucket = s3rver.callback();
  const tableUrl = await listen(dynalite({ createTableMs: 0 }));
  const endpoint = await listen(
    createServer((incoming, outgoing) => {
      const { method, headers } = incoming;
      if (!headers['x-amz-target']) return serveBucket(incoming, outgoing);
      const relay = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
      return incoming.pipe(request(tableUrl, { method, headers }, relay));
    }),
  );

  const credentials = { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' };
  const client = dynamoClient({ endpoint, region, credentials });
  stops.push(() => client.destroy());
  const [{ id: TableName, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, BillingMode }] =
    template.all('Table');
  await client.send(
    new CreateTableCommand({
      TableName,
      KeySchema,
      AttributeDefinitions,
      GlobalSecondaryIndexes,
      BillingMode,
    }),
  );
  await waitUntilTableExists({ client, minDelay: 0.05, maxWaitTime: 30 }, { TableName });
  return { endpoint, table: new DynamoTable(client, TableName) };
}
