import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { awsLaunchersSchema } from '../../shared/launchers/aws/definitions.ts';
import { EcsLauncher } from '../../shared/launchers/aws/ecs-launcher.ts';
import { EmrServerlessLauncher } from '../../shared/launchers/aws/emr-serverless-launcher.ts';
import { launchersVariable } from '../../shared/launchers/aws/names.ts';
import { ownership } from '../../shared/launchers/aws/ownership.ts';
import { createWorker, type Launchers, type Worker } from '../../shared/launchers/worker/worker.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { engineWorkerHandler } from './handler.ts';

const platform = lambdaPlatform();
const definitions = awsLaunchersSchema.parse(JSON.parse(process.env[launchersVariable] ?? '{}'));

const launchers: Launchers = new Map(
  Object.entries(definitions).map(([engineType, definition]) => {
    const own = ownership(platform.settings.tableName, engineType);
    const launcher =
      definition.type === 'ecs'
        ? new EcsLauncher(definition, own)
        : new EmrServerlessLauncher(definition, own);
    return [engineType, { launcher, warm: definition.warm }];
  }),
);

// What it would ask a worker for, it does itself.
const pools = createPools(platform, new ConfigSource(platform), {
  engineTypes: [...launchers.keys()],
  ask: async (task) => void (await worker.tend(task)),
});
const worker: Worker = createWorker(pools, launchers);

export const handler = engineWorkerHandler(platform, worker);
