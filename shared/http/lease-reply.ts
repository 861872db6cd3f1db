import type { Lease } from '../api/lease-routes.ts';

export function leaseReply(lease: Lease) {
  return lease.state === 'granted'
    ? ({ status: 200, body: lease } as const)
    : ({ status: 202, body: lease } as const);
}
