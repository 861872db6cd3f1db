import type { ConfigSource } from '../config/config-source.ts';
import type { Platform } from '../platform/platform.ts';
import { GateStore } from './gate/gate-store.ts';
import { GateWatch } from './gate/gate-watch.ts';
import { GatewayStore } from './kept/gateway-store.ts';
import { LeaseRecords } from './records/lease-records.ts';
import { TicketStore } from './tickets/ticket-store.ts';
import { TicketPositions } from './waiting/ticket-positions.ts';

/** What all of admission's services in one process share. */
export interface AdmissionStores extends Platform {
  config: ConfigSource;
  watch: GateWatch;
  gates: GateStore;
  gateways: GatewayStore;
  records: LeaseRecords;
  positions: TicketPositions;
  ticketsOf(gate: string): TicketStore;
}

export function admissionStores(platform: Platform, config: ConfigSource): AdmissionStores {
  const watch = new GateWatch(platform.clock);
  const ticketsOf = (gate: string) => new TicketStore(platform.table, gate);
  return {
    ...platform,
    config,
    watch,
    gates: new GateStore(platform.table, watch),
    gateways: new GatewayStore(platform.table),
    records: new LeaseRecords(platform),
    positions: new TicketPositions(platform.clock, watch, ticketsOf),
    ticketsOf,
  };
}
