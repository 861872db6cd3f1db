import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ClassicLevel } from 'classic-level';
import { describe, expect, it } from 'vitest';
import { ask, inTurn, oneQueue, release, states } from '../admission/lease-calls.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { main, startProcess } from './start-process.ts';

const start = (...flags) => startProcess(flags);

const refusal = (...flags) =>
  promisify(execFile)(process.execPath, [...main, ...flags]).catch((error) => error);

describe('npm start', () => {
  it('prints a request that works, and has holders and waiters as they were after kill -9', async () => {
    const dataDir = await scratchFolder();
    const config = join(dataDir, 'sluice.json');
    await writeFile(config, JSON.stringify(oneQueue({ limit: 2, lookahead: 2 })));
    const before = await start('--data-dir', dataDir, '--config', config);

    const [, url, authorization, body] = /curl -s (\S+) -H 'Authorization: (.+)' -d '(.+)'/.exec(
      before.banner,
    );
    const reply = await fetch(url, { method: 'POST', headers: { authorization }, body });
    expect(await reply.json()).toMatchObject({ state: 'granted', queue: 'SMALL' });

    const leases = await inTurn(6, async () => (await ask(before.ann, { ttlSeconds: 3600 })).body);
    before.child.kill('SIGKILL');
    await once(before.child, 'exit');

    const { ann } = await start('--data-dir', dataDir);
    const listed = (await ann.get('/v1/queues/q/leases')).body.leases;
    const gist = ({ leaseId, state, position }) => ({ leaseId, state, position });
    expect(listed.map(gist)).toEqual(leases.map(gist));
    await release(ann, leases[0]);
    expect(await states(ann, leases.slice(1, 4))).toEqual(['granted', 'granted', 'queued']);
  });

  it('says in one line that its data folder, or its port, is in use', async () => {
    const dataDir = await scratchFolder();
    const { port } = new URL((await start('--data-dir', dataDir)).url);
    expect(await refusal('--port', '0', '--data-dir', dataDir)).toMatchObject({
      code: 1,
      stderr: `Sluice cannot start: Another server uses ${dataDir}. Stop it, or pick another --data-dir.\n`,
    });
    expect(await refusal('--port', port, '--data-dir', await scratchFolder())).toMatchObject({
      code: 1,
      stderr: `Sluice cannot start: Port ${port} is in use. Stop what uses it, or pick another with --port.\n`,
    });
  });

  it('recovers from a kill while its table was being created', async () => {
    const dataDir = await scratchFolder();
    const database = new ClassicLevel(join(dataDir, 'dynamodb'), { valueEncoding: 'json' });
    await database.put('table~sluice', { TableName: 'sluice', TableStatus: 'CREATING' });
    await database.close();
    const sluice = await startSluice({
      dataDir,
      dynamodbEndpoint: undefined,
      settings: { tableName: 'sluice' },
    });
    expect((await sluice.as('ann').post('/v1/leases', { cost: 1 })).status).toBe(200);
  });
});
