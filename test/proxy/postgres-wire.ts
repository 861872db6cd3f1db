// Postgres's protocol by hand, for what no driver would send or show.
import { once } from 'node:events';
import { connect } from 'node:net';
import { onTestFinished } from 'vitest';
import { startPostgresAdapter } from '../../clients/proxy/postgres/adapter.ts';
import { int32, message, packet } from '../../clients/proxy/postgres/wire/messages.ts';
import { proxyFor } from './support.ts';

/** A Postgres proxy in this process, before whatever listens on this port. */
export const postgresProxyFor = (server, port, options = {}) =>
  proxyFor(server, startPostgresAdapter, {
    ...{ upstream: { host: '127.0.0.1', port }, loginSeconds: 60, explain: true, notices: true },
    ...options,
  });

export const frame = (letter, ...parts) => message(letter.charCodeAt(0), ...parts);
export const startup = (user) => packet(int32(3 << 16), 'user', user, 'database', 'postgres', '');
export const query = (sql) => frame('Q', sql);
export const parse = (sql, name = '') => frame('P', name, sql, Buffer.alloc(2));
export const bind = (name = '', portal = '') => frame('B', portal, name, Buffer.alloc(6));
export const execute = (portal = '', rows = 0) => frame('E', portal, int32(rows));
export const extended = (sql) => Buffer.concat([parse(sql), bind(), execute()]);
export const [sync, flush] = [frame('S'), frame('H')];

/** Calls back with each whole message of a socket, as its letter and its body. */
export function onMessages(socket, callback) {
  let bytes = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    bytes = Buffer.concat([bytes, chunk]);
    while (bytes.length >= 5 && bytes.length > bytes.readUInt32BE(1)) {
      const whole = bytes.subarray(0, 1 + bytes.readUInt32BE(1));
      bytes = bytes.subarray(whole.length);
      callback(String.fromCharCode(whole[0]), whole.subarray(5));
    }
  });
}

export async function rawClient(port) {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true }).on('error', () => {});
  onTestFinished(() => socket.destroy());
  const closed = new Promise((resolve) => socket.once('close', resolve));
  const inbox = [];
  let wake = () => {};
  onMessages(socket, (type, body) => {
    inbox.push({ type, body, text: body.toString() });
    wake();
  });
  closed.then(() => wake());
  await once(socket, 'connect');

  /** The messages up to the next of this type, or up to the end of the connection. */
  async function until(type = 'Z') {
    const index = () => inbox.findIndex((each) => each.type === type);
    while (index() < 0 && !socket.closed) {
      await new Promise((resolve) => {
        wake = resolve;
      });
    }
    return inbox.splice(0, index() + 1 || inbox.length);
  }
  const send = (...messages) => socket.write(Buffer.concat(messages));
  /** The letters of the replies, without notices. */
  const letters = async (type) =>
    (await until(type)).map((each) => each.type.replace('N', '')).join('');
  return { socket, closed, send, until, letters };
}
