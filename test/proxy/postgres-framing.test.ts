import { once } from 'node:events';
import { createServer } from 'node:net';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { int32, packet, requestCodes } from '../../clients/proxy/postgres/wire/messages.ts';
import { maxHeadBytes, Relay } from '../../clients/proxy/postgres/wire/relay.ts';
import { patiently } from '../sdk/support.ts';
import { startSluice } from '../support/sluice.ts';
import * as wire from './postgres-wire.ts';

const { frame, onMessages, postgresProxyFor, query, rawClient, startup } = wire;

/** A failure prints its seed. Give it as SEED to run that case again. */
const fuzzing = (numRuns) => ({ seed: Number(process.env.SEED ?? 1), numRuns });

it('a relay passes, drops and inserts whole messages, however the bytes are cut', () => {
  const step = fc.record({
    size: fc.oneof({ arbitrary: fc.nat(40), weight: 20 }, fc.constant(maxHeadBytes + 7)),
    reads: fc.boolean(),
    drops: fc.boolean(),
    inserts: fc.boolean(),
  });
  const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.nat(70_000)), { minLength: 1 });
  const own = frame('N', 'own');
  const property = fc.property(fc.array(step), cuts, (steps, sizes) => {
    const written = [];
    const sink = { on: () => sink, writable: true, write: (bytes) => written.push(bytes) };
    const relay = new Relay(new PassThrough(), sink);
    const messages = steps.map(({ size }, index) => frame('D', Buffer.alloc(size, index)));
    const bytes = Buffer.concat(messages);
    let index = 0;
    for (let at = 0, cut = 0; at < bytes.length; cut++) {
      const size = cut < 200 ? sizes[cut % sizes.length] || 1 : 65_536;
      relay.push(bytes.subarray(at, at + size));
      at += size;
      for (; relay.next() && (!steps[index].reads || relay.head()); index++) {
        const head = messages[index].subarray(5, 5 + maxHeadBytes);
        if (steps[index].reads) expect(relay.head().equals(head)).toBe(true);
        if (steps[index].drops) relay.drop();
        else relay.pass();
        if (steps[index].inserts) relay.insert(own);
      }
      relay.flush();
    }
    const expected = steps.flatMap(({ drops, inserts }, each) => [
      ...(drops ? [] : [messages[each]]),
      ...(inserts ? [own] : []),
    ]);
    expect(Buffer.concat(written).equals(Buffer.concat(expected))).toBe(true);
    expect(relay.isEmpty).toBe(true);
  });
  fc.assert(property, fuzzing(300));
});

/** A stand-in for Postgres, which lets anyone in and fails whatever it is sent. */
async function proxyOfStandIn(options) {
  const ready = frame('Z', Buffer.from('I'));
  const error = frame('E', 'SERROR', 'C42601', 'Mno', '');
  const standIn = createServer((socket) => {
    socket.on('error', () => {});
    socket.once('data', (first) => {
      if (first.readUInt32BE(4) === requestCodes.cancel) return socket.end();
      const version = frame('S', 'server_version', '15');
      socket.write(
        Buffer.concat([frame('R', int32(0)), version, frame('K', int32(1), int32(2)), ready]),
      );
      let isSkipping = false;
      onMessages(socket, (type) => {
        if (type === 'S') isSkipping = false;
        if (!isSkipping && 'PBDECQF'.includes(type)) socket.write(error);
        if (!isSkipping && 'SQF'.includes(type)) socket.write(ready);
        isSkipping ||= 'PBDEC'.includes(type);
      });
    });
  });
  await once(standIn.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => standIn.close());
  return postgresProxyFor(await startSluice(), standIn.address().port, options);
}

async function errorFor(proxy, ...bytes) {
  const client = await rawClient(proxy.port);
  client.send(...bytes);
  return (await client.until('E')).at(-1).text;
}

describe('the Postgres proxy', () => {
  it('says what is wrong with bytes that are not its protocol', async () => {
    const proxy = await proxyOfStandIn();
    const header = (type, length) => Buffer.concat([Buffer.from(type), int32(length)]);
    const ann = startup('ann');
    expect(await errorFor(proxy, Buffer.from('GET / HTTP/1.1\r\n\r\n'))).toMatch(/08P01.*protocol/);
    expect(await errorFor(proxy, packet(int32(2 << 16)))).toMatch(/Only version 3/);
    expect(await errorFor(proxy, packet(int32(3 << 16), 'user'))).toMatch(/08P01/);
    expect(await errorFor(proxy, ann, header('?', 4))).toMatch(/no message of type 63/);
    expect(await errorFor(proxy, ann, header('Q', 3))).toMatch(/impossible length/);
    expect(await errorFor(proxy, ann, header('Q', 2 ** 30 + 9))).toMatch(/54000.*limit/);
    expect(await errorFor(proxy, ann, header('S', 20_000))).toMatch(/54000.*limit/);
    expect(proxy.logs.filter(({ message }) => /no password/.test(message))).toHaveLength(1);
  });

  it('limits connections and the time to log in, and says when Postgres is down', async () => {
    const proxy = await proxyOfStandIn({ maxConnections: 1, loginSeconds: 1 });
    const silent = errorFor(proxy, Buffer.alloc(2));
    const client = await rawClient(proxy.port);
    client.send(startup('ann'));
    await client.until('Z');
    expect(await errorFor(proxy, startup('bob'))).toMatch(/53300.*max-connections/);
    expect(await silent).toMatch(/login took over 1 s/);
    client.send(query('SHOW all'));
    expect(await client.letters()).toBe('EZ');

    const cutsOff = createServer((socket) => socket.destroy());
    await once(cutsOff.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => cutsOff.close());
    const { port } = cutsOff.address();
    const orphan = await postgresProxyFor(await startSluice(), port, { upstreamTls: 'verify' });
    expect(await errorFor(orphan, startup('ann'))).toMatch(/08006.*cannot connect to Postgres/);
  });

  it('sends Postgres only so many messages ahead of its answers', async () => {
    const ready = frame('Z', Buffer.from('I'));
    const batches = [];
    const slow = createServer((socket) => {
      let unanswered = 0;
      function answer() {
        batches.push(unanswered);
        socket.write(Buffer.concat(Array(unanswered).fill(ready)));
        unanswered = 0;
      }
      socket.on('error', () => {});
      socket.once('data', () => {
        socket.write(Buffer.concat([frame('R', int32(0)), ready]));
        onMessages(socket, () => unanswered++ === 0 && setTimeout(answer, 20));
      });
    });
    await once(slow.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => slow.close());
    const proxy = await postgresProxyFor(await startSluice(), slow.address().port);
    const client = await rawClient(proxy.port);
    client.send(startup('ann'));
    await client.until('Z');
    client.send(...Array(10_000).fill(wire.sync));
    await expect.poll(() => batches.reduce((sum, each) => sum + each, 0), patiently).toBe(10_000);
    expect(Math.max(...batches)).toBeLessThanOrEqual(4096);
  });

  it('survives damaged conversations, and keeps no slot or connection for them', async () => {
    const proxy = await proxyOfStandIn();
    const whole = fc.constantFrom(
      ...[query('SELECT 1'), query('BEGIN'), query('FETCH c'), wire.extended('SELECT $1')],
      ...[wire.parse('DECLARE c CURSOR FOR', 'a'), wire.bind('a'), wire.execute('', 1)],
      ...[wire.sync, wire.flush, frame('c')],
    );
    const odd = fc
      .tuple(fc.constantFrom(...'QPBDECHSFdcfp'), fc.uint8Array({ max: 3, maxLength: 12 }))
      .map(([type, body]) => frame(type, Buffer.from(body)));
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 2 });
    const cases = fc.sample(fc.tuple(fc.array(fc.oneof(whole, odd)), damage), fuzzing(60));
    const clients = await Promise.all(
      cases.map(async ([messages, changes]) => {
        const bytes = Buffer.concat([startup('ann'), ...messages, wire.sync, query('SHOW all')]);
        for (const [at, value] of changes) bytes[at % bytes.length] = value;
        const client = await rawClient(proxy.port);
        client.send(bytes);
        return client;
      }),
    );
    await expect.poll(() => proxy.metric('queries_total'), patiently).toBeGreaterThan(30);
    for (const { socket } of clients) socket.end();
    const left = () =>
      Promise.all(['connections', 'running', 'waiting'].map((n) => proxy.metric(n)));
    await expect.poll(left, patiently).toEqual([0, 0, 0]);
    expect(proxy.logs.filter(({ level }) => level === 'error')).toEqual([]);
  });
});
