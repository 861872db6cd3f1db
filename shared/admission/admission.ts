import type { ConfigSource } from '../config/config-source.ts';
import type { Platform } from '../platform/platform.ts';
import { LiveConfig } from './admin/live-config.ts';
import { sweepGates, sweepRecords } from './admin/sweep.ts';
import { type AdmissionStores, admissionStores } from './admission-stores.ts';
import { KeptSlots } from './kept/kept-slots.ts';
import { Leases } from './leases/leases.ts';
import { GateKeeper } from './upkeep/gate-keeper.ts';

/** Admission's services. Make one set for each process, so that its calls share what they learn. */
export interface Admission {
  stores: AdmissionStores;
  leases: Leases;
  keptSlots: KeptSlots;
  liveConfig: LiveConfig;
  sweep(): Promise<Record<string, number>>;
}

export function createAdmission(platform: Platform, config: ConfigSource): Admission {
  const stores = admissionStores(platform, config);
  const keeper = new GateKeeper(stores);
  const liveConfig = new LiveConfig(stores, keeper);
  return {
    stores,
    leases: new Leases(stores, keeper),
    keptSlots: new KeptSlots(stores, keeper),
    liveConfig,
    async sweep() {
      await liveConfig.liftOwnPauses(platform.clock.now());
      await stores.gateways.deleteLapsed(platform.clock.now());
      return { ...(await sweepGates(stores, keeper)), ...(await sweepRecords(stores)) };
    },
  };
}
