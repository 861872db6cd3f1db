import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';

export interface Address {
  host: string;
  port: number;
}

/** Reads `HOST:PORT`, `[IPV6]:PORT`, or a port alone, which is on loopback. */
export function parseAddress(text: string): Address | undefined {
  const [, bracketed, plain, port] =
    /^(?:\[([\da-f:.]+)\]:|([^\s:/@]+):|:)?(\d{1,5})$/i.exec(text.trim()) ?? [];
  if (port === undefined || Number(port) > 65_535) return undefined;
  return { host: bracketed ?? plain ?? '127.0.0.1', port: Number(port) };
}

export function addressText({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback({ host }: Address): boolean {
  return /^(?:localhost|::1|127\.[\d.]+)$/.test(host);
}

/** Starts to listen, and gives the address, in which a port of 0 has become a real one. */
export async function listen(server: Server, address: Address): Promise<Address> {
  await once(server.listen({ ...address, backlog: 4096 }), 'listening');
  return { host: address.host, port: (server.address() as AddressInfo).port };
}
