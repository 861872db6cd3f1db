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

export function addressOfUrl({ hostname, port, protocol }: URL): Address {
  const usualPort = protocol === 'https:' ? 443 : 80;
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || usualPort) };
}

export function addressText({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback({ host }: Address): boolean {
  return /^(?:localhost|::1|127\.[\d.]+)$/.test(host);
}

/** Whether a connection to `target` would come to a server that listens on `own`. */
export function leadsTo(target: Address, own: Address): boolean {
  const numeric = ({ host }: Address) => (host === 'localhost' ? '127.0.0.1' : host);
  const isEverywhere = own.host === '0.0.0.0' || own.host === '::';
  const isSameHost = isEverywhere ? isLoopback(target) : numeric(target) === numeric(own);
  return isSameHost && target.port === own.port;
}

/** Starts to listen, and gives the address, in which a port of 0 has become a real one. */
export async function listen(server: Server, address: Address): Promise<Address> {
  await once(server.listen({ ...address, backlog: 4096 }), 'listening').catch((error) => {
    if (error.code !== 'EADDRINUSE') throw error;
    throw new Error(`${addressText(address)} is in use. Stop what uses it, or pick another port.`);
  });
  return { host: address.host, port: (server.address() as AddressInfo).port };
}
