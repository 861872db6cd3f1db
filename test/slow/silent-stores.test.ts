// Three tries at a store that says nothing must end within the 29 s of a call.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it } from 'vitest';
import { Bucket } from '../../shared/aws/bucket.ts';
import { DynamoTable, dynamoClient } from '../../shared/aws/dynamo-table.ts';

const silences = {
  async 'never answers'(onTestFinished) {
    const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    return server.address().port;
  },

  /** Its process never accepts, and its backlog is full. */
  async 'never takes the connection'(onTestFinished) {
    const script = `net.createServer().listen({ host: '127.0.0.1', port: 0, backlog: 1 }, function () {
      fs.writeSync(1, String(this.address().port));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 90_000);
      process.exit();
    })`;
    const child = spawn(process.execPath, ['-e', script]);
    const port = Number((await once(child.stdout, 'data'))[0]);
    const fillers = [1, 2, 3, 4].map(() => connect(port, '127.0.0.1').on('error', () => {}));
    onTestFinished(() => {
      for (const filler of fillers) filler.destroy();
      child.kill('SIGKILL');
    });
    await once(fillers[0], 'connect');
    return port;
  },
};

const calls = {
  bucket: (connection) => new Bucket('sluice', connection).get('key'),
  table: (connection) =>
    new DynamoTable(dynamoClient(connection), 'sluice').get({ pk: 'a', sk: 'b' }),
};

it.concurrent.for(
  Object.keys(calls).flatMap((store) => Object.keys(silences).map((silence) => [store, silence])),
)('gives up in time on a %s that %s', async ([store, silence], { onTestFinished }) => {
  const endpoint = `http://127.0.0.1:${await silences[silence](onTestFinished)}`;
  const credentials = { accessKeyId: 'none', secretAccessKey: 'none' };
  const startedAt = Date.now();
  const error = await calls[store]({ endpoint, region: 'us-east-1', credentials }).catch((e) => e);
  expect(error).toMatchObject({ code: 'unavailable', cause: { $metadata: { attempts: 3 } } });
  expect(Date.now() - startedAt).toBeLessThan(28_000);
});
