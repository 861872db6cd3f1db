import { describe, expect, it } from 'vitest';
import { expr } from '../../shared/platform/expression.ts';
import { ask } from '../admission/lease-calls.ts';
import { objects } from '../profiles/fixtures.ts';

import { kinds, startWithEveryKind } from './every-kind.ts';

const refusal = { status: 503, code: 'newer-format', detail: expect.stringContaining('format 2') };

describe('an item of a newer format', () => {
  it.each(Object.keys(kinds))('is refused, and left as it is: %s', async (kind) => {
    const [pattern, calls] = kinds[kind];
    const sluice = await startWithEveryKind();
    const stored = await objects(sluice);
    const expectUnchanged = await sluice.makeNewer(pattern);
    for (const call of calls(sluice)) expect((await call()).body, `${call}`).toMatchObject(refusal);
    await expectUnchanged();
    expect(await objects(sluice)).toEqual(expect.arrayContaining(stored));
  });

  it('stops a server if it is the configuration, which nothing then replaces', async () => {
    const { admin, clock, makeNewer } = await startWithEveryKind();
    const expectUnchanged = await makeNewer(/^config current/);
    clock.advance(5000);
    expect((await ask(admin)).body).toMatchObject(refusal);
    expect((await admin.put('/v1/config', {}, { 'if-match': '*' })).body).toMatchObject(refusal);
    await expectUnchanged();
  });

  it('is refused by a blind write without a further request', async () => {
    const { platform, store, makeNewer } = await startWithEveryKind();
    await makeNewer(/^gate#q /);
    store.proxy.requests.length = 0;
    const key = { pk: 'gate#q', sk: 'gate' };
    const either = expr`attribute_exists(#pk) OR #version = ${0}`;
    const { table } = platform;
    for (const write of [
      () => table.put({ ...key, format: 1 }),
      () => table.update(key, { remove: [expr`#entries`] }, either),
      () => table.delete(key, expr`(${either})`),
    ]) {
      await expect(write()).rejects.toMatchObject({ code: 'newer-format' });
    }
    expect(store.proxy.requests).toHaveLength(3);
  });
});
