export * from './core.ts';
export type { Ending, Lease, LeaseOptions } from './leases/lease.ts';
export { Sluice, type SluiceOptions } from './sluice.ts';
