// The deployed bundles, with the real SDK, on moto. These run in order: the last judges the others.
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Sluice } from '../../infra/cdk/index.ts';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { ownership } from '../../shared/launchers/aws/ownership.ts';
import { session } from '../cdk/api-gateway.ts';
import { deploy } from '../cdk/deployment.ts';
import { launcherProps } from '../cdk/launcher-props.ts';
import { allows, newStack, synthesize } from '../cdk/synthesize.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { patiently } from '../sdk/support.ts';
import { awsError, jsonReply, permits, startAwsProxy } from './aws-proxy.ts';
import { startMoto } from './moto.ts';

const cluster = 'engines';
// biome-ignore lint/suspicious/noTemplateCurlyInString: this is how Spark writes a variable.
const group = 'b i\n${env:SECRET}';
const workerErrors = [];
let moto, aws, sluice, template, admin, applicationId, network, definition, readyServer;
let readyStatus = 200;

beforeAll(async () => {
  moto = await startMoto();
  readyServer = createServer((_, response) => response.writeHead(readyStatus).end());
  const readyUrl = await listenOnLoopback(readyServer, 0);
  const ec2 = async (action, pattern) =>
    pattern.exec(await (await moto.send('ec2', `/?Action=${action}&Version=2016-11-15`)).text())[0];
  const ids = {
    subnet: await ec2('DescribeSubnets', /subnet-\w+/),
    group: await ec2('DescribeSecurityGroups', /sg-\w+/),
  };
  network = { awsvpcConfiguration: { subnets: [ids.subnet], securityGroups: [ids.group] } };
  const application = { name: 'spark', type: 'SPARK', releaseLabel: 'emr-6.6.0', clientToken: 'a' };
  ({ applicationId } = await (
    await moto.post('emr-serverless', '/applications', application)
  ).json());

  const stack = newStack();
  const { ecs, emr, vpc } = launcherProps(stack, { ...ids, applicationId });
  new Sluice(stack, 'Sluice', {
    launchers: {
      TRINO: ecs,
      SPARK_SQL: { ...emr, ready: `${readyUrl}/{jobRunId}`, warm: [{ group: 'warm' }] },
    },
    workerNetwork: { vpc },
    principals: { 'arn:aws:iam::111122223333:role/operator': { role: 'admin', groups: [group] } },
    config: { pools: { maxEnginesPerUser: 100, launchTimeoutSeconds: 900, idleTimeoutSeconds: 0 } },
  });
  template = synthesize(stack);
  [definition] = template.all('TaskDefinition');
  await moto.call('ecs', 'CreateCluster', { clusterName: cluster });
  await moto.call('ecs', 'RegisterTaskDefinition', {
    family: definition.id,
    networkMode: 'awsvpc',
    containerDefinitions: [{ name: 'trino', image: 'trinodb/trino', memory: 512 }],
  });
  const worker = template.functions['engine-worker'];
  aws = await startAwsProxy(moto, {
    permissions: template.permissionsOf(worker.Role.split('/')[1]),
    passedRoles: [definition.TaskRoleArn, definition.ExecutionRoleArn],
  });
  for (const service of ['ECS', 'EMR_SERVERLESS', 'CLOUDWATCH_LOGS']) {
    worker.Environment.Variables[`AWS_ENDPOINT_URL_${service}`] = aws.url;
  }
  sluice = await deploy(template, (error) => workerErrors.push(error.message));
  admin = poolCalls(sluice.as(session('operator')));
}, 900_000);

afterAll(async () => {
  moto?.stop();
  await Promise.all([sluice?.stop(), aws?.stop(), readyServer && stopListening(readyServer)]);
});

const eventually = (look) => expect.poll(look, { ...patiently, interval: 300 });

/** Asks again until the answer has these fields. Time passes quickly, so each ask brings a worker. */
async function until(wish, fields) {
  let answer;
  await eventually(async () => {
    sluice.advance(500);
    answer = await admin.acquire({ sessionId: 's', ...wish });
    return answer;
  }).toMatchObject(fields);
  return answer;
}
const connect = (wish) => until(wish, { action: 'connect' });
const listing = async (subdomain) =>
  (await admin.http.get(`/v1/engines?subdomain=${subdomain}`)).body;
const waitingFor = (wish) =>
  eventually(async () => {
    await until(wish, { action: 'wait' });
    return (await listing(wish.subdomain)).engines[0].waitingFor;
  });

async function tasks() {
  const { taskArns } = await moto.call('ecs', 'ListTasks', { cluster });
  return (await moto.call('ecs', 'DescribeTasks', { cluster, tasks: taskArns, include: ['TAGS'] }))
    .tasks;
}
const emr = async (path = '') =>
  (await moto.send('emr-serverless', `/applications/${applicationId}/jobruns${path}`)).json();
const ownerOf = (engineType) => ownership(template.all('Table')[0].id, engineType);
/** The id of an engine that has no slot. */
const stranger = `0${'a'.repeat(22)}.${'b'.repeat(16)}.xx.${'c'.repeat(16)}`;

const kinds = {
  ECS: {
    engineType: 'TRINO',
    start: 'RunTask',
    runsOf: async (engineId) =>
      (await tasks())
        .filter(({ tags }) => tags?.some(({ value }) => value === engineId))
        .map(({ desiredStatus }) => (desiredStatus === 'STOPPED' ? 'stopped' : 'running')),
    plant: ({ mark, tags }) =>
      moto.call('ecs', 'RunTask', {
        ...{
          cluster,
          taskDefinition: definition.id,
          launchType: 'FARGATE',
          networkConfiguration: network,
        },
        startedBy: mark,
        tags: Object.entries(tags(stranger)).map(([key, value]) => ({ key, value })),
      }),
  },
  'EMR Serverless': {
    engineType: 'SPARK_SQL',
    start: 'StartJobRun',
    runsOf: async (engineId) =>
      (await emr()).jobRuns
        .filter(({ name }) => name.endsWith(engineId))
        .map(({ state }) => (state === 'CANCELLED' ? 'stopped' : 'running')),
    plant: ({ mark, tags }) =>
      moto.post('emr-serverless', `/applications/${applicationId}/jobruns`, {
        executionRoleArn: 'arn:aws:iam::111122223333:role/spark',
        name: `${mark}-${stranger}`,
        tags: tags(stranger),
      }),
  },
};

describe('ECS', () => {
  const wish = { engineType: 'TRINO', shareLevel: 'GROUP', subdomain: 'healthy' };
  let engine;

  it('hands a task out only once it is healthy, and overrides nothing but its environment', async () => {
    aws.health = 'UNKNOWN';
    await waitingFor(wish).toBe("The container's health is UNKNOWN.");
    aws.health = 'HEALTHY';
    engine = await connect(wish);
    const [task] = await tasks();
    const { value: host } = task.attachments[0].details.find(
      ({ name }) => name === 'privateIPv4Address',
    );
    expect(engine.endpoint).toBe(`http://${host}:8080`);
    const environment = expect.arrayContaining([{ name: 'SLUICE_TENANT', value: group }]);
    expect(task.overrides).toEqual({ containerOverrides: [{ name: 'trino', environment }] });
  });

  it('lists a task that has died, with its reason and the end of its log', async () => {
    const { taskArn } = engine.attributes;
    const stream = {
      logGroupName: definition.ContainerDefinitions[0].LogConfiguration.Options['awslogs-group'],
      logStreamName: `engines/trino/${taskArn.split('/').at(-1)}`,
    };
    await moto.call('logs', 'CreateLogGroup', stream);
    await moto.call('logs', 'CreateLogStream', stream);
    await moto.call('logs', 'PutLogEvents', {
      ...stream,
      logEvents: [{ timestamp: Date.now(), message: 'Java heap space' }],
    });
    await moto.call('ecs', 'StopTask', { cluster, task: taskArn, reason: 'OOM killed' });
    await sluice.cleanUp();
    await eventually(() => listing('healthy')).toMatchObject({
      gone: [
        {
          cause: 'crashed',
          error: expect.stringContaining('OOM killed'),
          output: 'Java heap space',
        },
      ],
    });
  });

  it('takes failures in a successful reply for a failed launch, and tries again', async () => {
    aws.faults.RunTask = [
      () => jsonReply({ tasks: [], failures: [{ reason: 'RESOURCE:MEMORY' }] }),
    ];
    const full = { engineType: 'TRINO', subdomain: 'full' };
    await until(full, { lastError: 'ECS could not place the task: RESOURCE:MEMORY' });
    await connect(full);
  });

  it('waits for a task that ECS does not know of yet', async () => {
    aws.faults.DescribeTasks = Array(3).fill(() =>
      jsonReply({ tasks: [], failures: [{ reason: 'MISSING' }] }),
    );
    await connect({ engineType: 'TRINO', subdomain: 'late' });
    expect(aws.faults.DescribeTasks).toEqual([]);
    expect((await listing('late')).gone).toBeUndefined();
  });

  it('does not ask ECS to stop a task that it has forgotten, which it would refuse', async () => {
    const { engineId, attributes } = await connect({ engineType: 'TRINO', subdomain: 'forgotten' });
    aws.forgotten.add(attributes.taskArn);
    await sluice.cleanUp();
    await eventually(() => listing('forgotten')).toMatchObject({ gone: [{ engineId }] });
    await sluice.cleanUp();
    expect(aws.denied).toEqual([]);
  });
});

describe('EMR Serverless', () => {
  it('has started the warm engine at a cleanup', () =>
    eventually(() => admin.list('?group=warm')).toMatchObject([{ warm: true }]));

  it('hands a job run out only once its URL answers, and lets no name reach Spark as it is', async () => {
    const wish = { shareLevel: 'GROUP', subdomain: 'url' };
    readyStatus = 503;
    await waitingFor(wish).toBe('The readiness URL answers 503.');
    readyStatus = 200;
    const { endpoint, attributes } = await connect(wish);
    expect(endpoint).toBe(`sc://${attributes.jobRunId}.engines.internal:15002`);
    const { jobDriver, configurationOverrides } = (await emr(`/${attributes.jobRunId}`)).jobRun;
    expect(jobDriver).toEqual({ sparkSubmit: { entryPoint: 's3://jobs/engine.py' } });
    expect(configurationOverrides.applicationConfiguration[0].properties).toMatchObject({
      'spark.emr-serverless.driverEnv.SLUICE_TENANT': 'b%20i%0A%24%7Benv%3ASECRET%7D',
    });
  });

  it('says why a job run has failed', async () => {
    aws.jobState = { state: 'FAILED', stateDetails: 'No such file' };
    await until({ subdomain: 'failed' }, { lastError: 'The job run is FAILED. No such file' });
    aws.jobState = {};
  });
});

describe.each(Object.entries(kinds))(
  '%s under faults',
  (_, { engineType, start, runsOf, plant }) => {
    const throttled = () => awsError(429, 'ThrottlingException');
    const lost = async (proceed) => void (await proceed());

    it.each([
      ['throttling', throttled],
      ['lost', lost],
    ])(
      'starts one engine though all three tries of a call fail (%s), and stops it',
      async (subdomain, fault) => {
        aws.faults[start] = Array(3).fill(fault);
        const engine = await connect({ engineType, subdomain });
        expect(aws.faults[start]).toEqual([]);
        expect(
          (await admin.http.get(`/v1/engines?subdomain=${subdomain}&engineType=${engineType}`)).body
            .gone,
        ).toBeUndefined();
        expect(await runsOf(engine.engineId)).toEqual(['running']);
        await admin.drain(engine, '?force=true');
        await eventually(() => runsOf(engine.engineId)).toEqual(['stopped']);
      },
    );

    it('fails a launch that AWS refuses', async () => {
      aws.faults[start] = [() => awsError(400, 'ValidationException')];
      await until(
        { engineType, subdomain: 'refused' },
        { lastError: expect.stringContaining('ValidationException') },
      );
    });

    it("stops an orphan of its own, and not another deployment's", async () => {
      await plant(ownership('another-table', engineType));
      await plant(ownerOf(engineType));
      await sluice.cleanUp();
      await eventually(async () => (await runsOf(stranger)).sort()).toEqual(['running', 'stopped']);
    });
  },
);

it('has used nothing that its policy denies, and all that it allows', () => {
  const { permissions, used } = sluice.functions['engine-worker'];
  expect(aws.denied).toEqual([]);
  expect(used.filter((asked) => !permissions.some((each) => allows(each, asked)))).toEqual([]);
  // Lambda itself uses these, under the function's role.
  const ofLambda = /^ec2:|^logs:(CreateLogStream|PutLogEvents)$/;
  const isUsed = (each) => [...used, ...aws.used].some((asked) => permits(each, asked));
  expect(permissions.filter((each) => !ofLambda.test(each.action) && !isUsed(each))).toEqual([]);
  expect(workerErrors.filter((error) => !/Throttling|socket hang up/.test(error))).toEqual([]);

  const stops = aws.used.filter(({ action }) => /StopTask|CancelJobRun/.test(action));
  const ofAnother = stops.map((asked) => ({
    ...asked,
    context: { 'aws:ResourceTag/sluice:owner': 'another-table' },
  }));
  expect(ofAnother.filter((asked) => permissions.some((each) => permits(each, asked)))).toEqual([]);
});
