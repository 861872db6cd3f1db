import {
  CancelJobRunCommand,
  EMRServerlessClient,
  GetJobRunCommand,
  type JobRunState,
  paginateListJobRuns,
  StartJobRunCommand,
} from '@aws-sdk/client-emr-serverless';
import { clientOptions } from '../../aws/client-options.ts';
import { filled, type Launch, type Launcher, type Sighting, type Started } from '../launcher.ts';
import { whyNotReady } from '../readiness.ts';
import type { EmrServerlessDefinition } from './definitions.ts';
import type { Ownership } from './ownership.ts';
import { throwStartError } from './refusal.ts';

const activeStates: JobRunState[] = ['SUBMITTED', 'QUEUED', 'PENDING', 'SCHEDULED', 'RUNNING'];

/** Runs each engine as a Spark job on EMR Serverless. A handle is the job run's id. */
export class EmrServerlessLauncher implements Launcher {
  readonly #emr = new EMRServerlessClient(clientOptions());
  readonly #definition: EmrServerlessDefinition;
  readonly #own: Ownership;

  constructor(definition: EmrServerlessDefinition, own: Ownership) {
    this.#definition = definition;
    this.#own = own;
  }

  async start({ engineId, env }: Launch): Promise<string> {
    const { applicationId, executionRoleArn, executionTimeoutMinutes } = this.#definition;
    const { entryPoint, entryPointArguments, sparkSubmitParameters } = this.#definition;
    // Spark reads these from a file and expands variables in them, so a name must not reach it as it is.
    const properties = Object.fromEntries(
      Object.entries(env).map(([name, value]) => [
        `spark.emr-serverless.driverEnv.${name}`,
        percentEncoded(value),
      ]),
    );
    const command = new StartJobRunCommand({
      applicationId,
      executionRoleArn,
      executionTimeoutMinutes,
      jobDriver: { sparkSubmit: { entryPoint, entryPointArguments, sparkSubmitParameters } },
      configurationOverrides: {
        applicationConfiguration: [{ classification: 'spark-defaults', properties }],
      },
      clientToken: engineId,
      // A listing shows no tags.
      name: this.#namePrefix + engineId,
      tags: this.#own.tags(engineId),
    });
    return String((await this.#emr.send(command).catch(throwStartError)).jobRunId);
  }

  async inspect(jobRunId: string): Promise<Sighting> {
    const { applicationId, endpoint, ready } = this.#definition;
    const run = await this.#get(jobRunId);
    if (!run?.state) return { state: 'unknown' };
    const status = `The job run is ${run.state}. ${run.stateDetails ?? ''}`.trim();
    if (!activeStates.includes(run.state)) return { state: 'ended', reason: status };
    if (run.state !== 'RUNNING') return { state: 'starting', waitingFor: status };
    const values = { applicationId, jobRunId };
    const waitingFor = ready !== 'when-running' && (await whyNotReady(ready, { values }));
    if (waitingFor) return { state: 'starting', waitingFor };
    return { state: 'ready', endpoint: filled(endpoint, values), attributes: values };
  }

  /** Its logs go wherever the application sends them. The reason for its end has its last error. */
  async output(): Promise<string> {
    return '';
  }

  async stop(jobRunId: string): Promise<void> {
    const { applicationId } = this.#definition;
    const state = (await this.#get(jobRunId))?.state;
    if (state && !activeStates.includes(state)) return;
    await this.#emr.send(new CancelJobRunCommand({ applicationId, jobRunId }));
  }

  async list(): Promise<Started[]> {
    const started: Started[] = [];
    const active = { applicationId: this.#definition.applicationId, states: activeStates };
    for await (const { jobRuns = [] } of paginateListJobRuns(
      { client: this.#emr, pageSize: 50 },
      active,
    )) {
      for (const { id: handle, name } of jobRuns) {
        if (!handle || !name?.startsWith(this.#namePrefix)) continue;
        started.push({ engineId: name.slice(this.#namePrefix.length), handle });
      }
    }
    return started;
  }

  get #namePrefix(): string {
    return `${this.#own.mark}-`;
  }

  async #get(jobRunId: string) {
    const { applicationId } = this.#definition;
    try {
      return (await this.#emr.send(new GetJobRunCommand({ applicationId, jobRunId }))).jobRun;
    } catch (error) {
      if ((error as Error).name === 'ResourceNotFoundException') return undefined;
      throw error;
    }
  }
}

/** `encodeURIComponent` alone leaves quotes and brackets. */
function percentEncoded(text: string): string {
  const escaped = (mark: string) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text).replace(/[!'()*~]/g, escaped);
}
