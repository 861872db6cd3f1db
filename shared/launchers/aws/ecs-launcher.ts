import { CloudWatchLogsClient, GetLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import {
  DescribeTasksCommand,
  ECSClient,
  paginateListTasks,
  RunTaskCommand,
  StopTaskCommand,
  type Task,
} from '@aws-sdk/client-ecs';
import { clientOptions } from '../../aws/client-options.ts';
import {
  filled,
  type Launch,
  type Launcher,
  LaunchRefused,
  type Sighting,
  type Started,
} from '../launcher.ts';
import { whyNotReady } from '../readiness.ts';
import type { EcsDefinition } from './definitions.ts';
import { engineTag } from './names.ts';
import type { Ownership } from './ownership.ts';
import { throwStartError } from './refusal.ts';

const outputLines = 100;
const beforeTheEnd = ['PROVISIONING', 'PENDING', 'ACTIVATING', 'RUNNING'];

/** Runs each engine as an ECS task with an address of its own. A handle is the task's ARN. */
export class EcsLauncher implements Launcher {
  readonly #ecs = new ECSClient(clientOptions());
  readonly #logs = new CloudWatchLogsClient(clientOptions());
  readonly #definition: EcsDefinition;
  readonly #own: Ownership;

  constructor(definition: EcsDefinition, own: Ownership) {
    this.#definition = definition;
    this.#own = own;
  }

  async start({ engineId, env }: Launch): Promise<string> {
    const { cluster, taskDefinition, container, launchType, subnets, securityGroups } =
      this.#definition;
    const assignPublicIp = this.#definition.assignPublicIp ? 'ENABLED' : 'DISABLED';
    const environment = Object.entries(env).map(([name, value]) => ({ name, value }));
    const command = new RunTaskCommand({
      cluster,
      taskDefinition,
      launchType,
      networkConfiguration: { awsvpcConfiguration: { subnets, securityGroups, assignPublicIp } },
      overrides: { containerOverrides: [{ name: container, environment }] },
      clientToken: engineId,
      startedBy: this.#own.mark,
      tags: Object.entries(this.#own.tags(engineId)).map(([key, value]) => ({ key, value })),
    });
    const { tasks = [], failures = [] } = await this.#ecs.send(command).catch(throwStartError);
    if (tasks[0]?.taskArn) return tasks[0].taskArn;
    const why = failures.map(({ reason, detail }) => words(reason, detail)).join('; ');
    throw new LaunchRefused(`ECS could not place the task: ${why}`);
  }

  async inspect(taskArn: string): Promise<Sighting> {
    const { container, endpoint, ready } = this.#definition;
    const [task] = await this.#describe([taskArn]);
    if (!task) return { state: 'unknown' };
    const { lastStatus = '', desiredStatus, stoppedReason } = task;
    const engine = task.containers?.find(({ name }) => name === container);
    if (desiredStatus === 'STOPPED' || !beforeTheEnd.includes(lastStatus)) {
      const exit = engine?.exitCode === undefined ? undefined : `exit code ${engine.exitCode}`;
      return {
        state: 'ended',
        reason: `The task stopped: ${words(stoppedReason, engine?.reason, exit) || lastStatus}.`,
      };
    }
    const host = addressOf(task);
    if (lastStatus !== 'RUNNING' || !host) return starting(`The task is ${lastStatus}.`);
    const values = { host };
    const waitingFor = ready
      ? await whyNotReady(ready, { values })
      : whyNotHealthy(engine?.healthStatus);
    if (waitingFor) return starting(waitingFor);
    return { state: 'ready', endpoint: filled(endpoint, values), attributes: { taskArn } };
  }

  async output(taskArn: string): Promise<string> {
    const { logs, container } = this.#definition;
    if (!logs) return '';
    const command = new GetLogEventsCommand({
      logGroupName: logs.group,
      logStreamName: [logs.streamPrefix, container, taskArn.split('/').at(-1)].join('/'),
      limit: outputLines,
    });
    try {
      const { events = [] } = await this.#logs.send(command);
      return events.map(({ message }) => message).join('\n');
    } catch (error) {
      // A container that never ran has no log.
      if ((error as Error).name === 'ResourceNotFoundException') return '';
      throw error;
    }
  }

  async stop(task: string): Promise<void> {
    // ECS refuses to stop a task that it does not know. If it is only late, cleanup will find it.
    if ((await this.#describe([task])).length === 0) return;
    const { cluster } = this.#definition;
    const reason = 'Sluice has no more use for this engine';
    await this.#ecs.send(new StopTaskCommand({ cluster, task, reason }));
  }

  async list(): Promise<Started[]> {
    const started: Started[] = [];
    const ours = { cluster: this.#definition.cluster, startedBy: this.#own.mark };
    for await (const { taskArns = [] } of paginateListTasks({ client: this.#ecs }, ours)) {
      for (const { taskArn: handle, tags, desiredStatus } of await this.#describe(taskArns)) {
        const engineId = tags?.find(({ key }) => key === engineTag)?.value;
        if (engineId && handle && desiredStatus !== 'STOPPED') started.push({ engineId, handle });
      }
    }
    return started;
  }

  /** A task that is left out is one that ECS does not know. Any other failure says nothing of it. */
  async #describe(arns: string[]): Promise<Task[]> {
    if (arns.length === 0) return [];
    const { cluster } = this.#definition;
    const command = new DescribeTasksCommand({ cluster, tasks: arns, include: ['TAGS'] });
    const { tasks = [], failures = [] } = await this.#ecs.send(command);
    const failure = failures.find(({ reason }) => reason !== 'MISSING');
    if (failure)
      throw new Error(`ECS could not describe a task: ${words(failure.reason, failure.detail)}`);
    return tasks;
  }
}

const starting = (waitingFor: string): Sighting => ({ state: 'starting', waitingFor });

const words = (...parts: (string | undefined)[]) => parts.filter(Boolean).join(', ');

function whyNotHealthy(health = 'UNKNOWN'): string | undefined {
  return health === 'HEALTHY' ? undefined : `The container's health is ${health}.`;
}

function addressOf({ attachments = [] }: Task): string | undefined {
  const details = attachments.flatMap(({ details = [] }) => details);
  return details.find(({ name }) => name === 'privateIPv4Address')?.value;
}
