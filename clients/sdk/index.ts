export type { ConfigDocument } from '../../shared/config/config.ts';
export * from './core.ts';
export type { EngineOptions, Launch } from './engines/acquire-engine.ts';
export type { RunEngineOptions, RunningEngine } from './engines/run-engine.ts';
export type { EngineSession } from './engines/with-engine.ts';
export type { Ending, Lease, LeaseOptions } from './leases/lease.ts';
export type { BundleRequest, SavedBundle } from './node/bundles.ts';
export type { ProfileUpload } from './node/profiles.ts';
export { Sluice, type SluiceOptions } from './sluice.ts';
