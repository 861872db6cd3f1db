import { benchAdmission } from './admission.ts';
import { benchCosts } from './costs.ts';
import { benchPools } from './pools.ts';
import { benchScale } from './scale.ts';

/** Each suite gives a tree of figures. Those that need only one distance take the first hop. */
export const suites = {
  admission: benchAdmission,
  costs: benchCosts,
  scale: ({ hops: [hopMs] }) => benchScale({ hopMs }),
  pools: ({ hops: [hopMs] }) => benchPools({ hopMs }),
};
