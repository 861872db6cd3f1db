import { account, allows, region } from '../cdk/synthesize.ts';
import { startStoreProxy } from '../support/store-proxy.ts';

export const jsonReply = (body, status = 200, headers = {}) => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});

export const awsError = (status, type) =>
  jsonReply({ __type: type, message: type }, status, { 'x-amzn-errortype': type });

/**
 * Stands between the worker and moto, for what moto does not do. It holds each call to the worker's
 * policy, honours `clientToken`, gives containers a health, and lets a job run live until it is cancelled.
 * `faults[action]` is a list of functions, each of which answers one call in its place. A task in
 * `forgotten` is unknown, as one is an hour after it has stopped.
 */
export async function startAwsProxy(moto, { permissions, passedRoles }) {
  const proxy = await startStoreProxy(moto.url);
  const aws = {
    url: proxy.url,
    stop: proxy.stop,
    used: [],
    denied: [],
    faults: {},
    forgotten: new Set(),
    health: 'HEALTHY',
    jobState: {},
  };
  const byToken = new Map();
  const emr = async (path) => (await moto.send('emr-serverless', path)).json();

  async function tagsOf(action, input, path) {
    if (action === 'CancelJobRun') return (await emr(path)).jobRun.tags ?? {};
    if (action !== 'StopTask' || aws.forgotten.has(input.task)) return {};
    const asked = { cluster: input.cluster, tasks: [input.task], include: ['TAGS'] };
    return tagMap((await moto.call('ecs', 'DescribeTasks', asked)).tasks[0].tags);
  }

  const alive = (run) => ({
    ...run,
    // moto writes these as text, which the SDK refuses.
    createdAt: Date.parse(run.createdAt) / 1000,
    updatedAt: Date.parse(run.updatedAt) / 1000,
    ...(run.state === 'SUCCESS' && { state: 'RUNNING', ...aws.jobState }),
  });

  async function answer(action, input, url, forward) {
    if (action === 'ListJobRuns') {
      const { jobRuns } = await emr(`${url.pathname}?maxResults=1000`).catch(() => ({
        jobRuns: [],
      }));
      const states = url.searchParams.getAll('states');
      return jsonReply({
        jobRuns: jobRuns.map(alive).filter(({ state }) => states.includes(state)),
      });
    }
    if (input.clientToken) {
      if (!byToken.has(input.clientToken)) byToken.set(input.clientToken, forward());
      return byToken.get(input.clientToken);
    }
    const reply = await forward();
    if (reply.status !== 200 || !['GetJobRun', 'DescribeTasks'].includes(action)) return reply;
    const body = JSON.parse(reply.body);
    if (body.jobRun) body.jobRun = alive(body.jobRun);
    body.tasks &&= body.tasks.filter(({ taskArn }) => !aws.forgotten.has(taskArn));
    for (const task of body.tasks ?? []) task.containers[0].healthStatus = aws.health;
    return jsonReply(body);
  }

  proxy.intercept = async (seen, forward) => {
    const url = new URL(seen.path, proxy.url);
    const input = JSON.parse(seen.text || '{}');
    const action = url.pathname === '/' ? seen.action : emrAction(seen.action, url.pathname);
    const resourceTags = await tagsOf(action, input, url.pathname);
    const asked = rightsFor(action, input, url.pathname, { resourceTags, passedRoles });
    aws.used.push(...asked);
    const denied = asked.filter((each) => !permissions.some((right) => permits(right, each)));
    aws.denied.push(...denied);
    if (denied.length > 0) return awsError(403, 'AccessDeniedException');
    const proceed = () => answer(action, input, url, forward);
    return (aws.faults[action]?.shift() ?? proceed)(proceed);
  };
  return aws;
}

export function permits(permission, asked) {
  const { StringEquals = {}, ...others } = permission.condition ?? {};
  if (Object.keys(others).length > 0) throw new Error('Only StringEquals is understood here.');
  const holds = Object.entries(StringEquals).every(
    ([key, value]) => asked.context?.[key] === value,
  );
  return holds && allows(permission, asked);
}

function emrAction(method, path) {
  if (path.endsWith('/jobruns')) return method === 'POST' ? 'StartJobRun' : 'ListJobRuns';
  return method === 'DELETE' ? 'CancelJobRun' : 'GetJobRun';
}

const tagMap = (tags = []) => Object.fromEntries(tags.map(({ key, value }) => [key, value]));

const keyed = (prefix, tags) =>
  Object.fromEntries(Object.entries(tags).map(([key, value]) => [`aws:${prefix}/${key}`, value]));

/** The actions, resources and condition keys that IAM would be asked about. */
function rightsFor(name, input, path, { resourceTags, passedRoles }) {
  const arn = (service, resource) => `arn:aws:${service}:${region}:${account}:${resource}`;
  const requestTags = Array.isArray(input.tags) ? tagMap(input.tags) : (input.tags ?? {});
  const context = {
    'ecs:cluster': input.cluster,
    ...keyed('RequestTag', requestTags),
    ...keyed('ResourceTag', resourceTags),
  };
  const right = (action, resource, more = {}) => ({
    action,
    resource,
    context: { ...context, ...more },
  });
  const pass = (role, to) =>
    right('iam:PassRole', role, { 'iam:PassedToService': `${to}.amazonaws.com` });
  switch (name) {
    case 'RunTask':
      return [
        right('ecs:RunTask', input.taskDefinition),
        right('ecs:TagResource', `${input.cluster.replace(':cluster/', ':task/')}/new`, {
          'ecs:CreateAction': name,
        }),
        ...passedRoles.map((role) => pass(role, 'ecs-tasks')),
      ];
    case 'ListTasks':
      return [right('ecs:ListTasks', '*')];
    case 'DescribeTasks':
    case 'StopTask':
      return (input.tasks ?? [input.task]).map((task) => right(`ecs:${name}`, task));
    case 'GetLogEvents':
      return [
        right(
          'logs:GetLogEvents',
          arn('logs', `log-group:${input.logGroupName}:log-stream:${input.logStreamName}`),
        ),
      ];
  }
  const resource = arn('emr-serverless', path.replace(/\/jobruns$/, ''));
  if (name !== 'StartJobRun') return [right(`emr-serverless:${name}`, resource)];
  return [
    right('emr-serverless:StartJobRun', resource),
    right('emr-serverless:TagResource', resource),
    right('emr-serverless:TagResource', `${resource}/jobruns/new`),
    pass(input.executionRoleArn, 'emr-serverless'),
  ];
}
