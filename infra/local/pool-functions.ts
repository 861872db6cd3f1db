import { enginesHandler } from '../../functions/engines/handler.ts';
import { poolAcquireHandler } from '../../functions/pool-acquire/handler.ts';
import { createPools } from '../../shared/pools/pools.ts';
import type { LocalEnvironment, LocalFunctions } from './local-functions.ts';

export function poolFunctions({ platform, config }: LocalEnvironment): LocalFunctions {
  const pools = createPools(platform, config);
  return {
    handlers: {
      'pool-acquire': poolAcquireHandler(platform, pools),
      engines: enginesHandler(platform, pools),
    },
    sweeps: { pools: pools.sweep },
  };
}
