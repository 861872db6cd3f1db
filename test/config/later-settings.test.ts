import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { documentSchema } from '../../shared/config/config.ts';
import { storedJson } from '../../shared/config/packed-config.ts';
import { ask, granted, putConfig, queued } from '../admission/lease-calls.ts';
import { httpCaller } from '../support/http-caller.ts';
import { secret, startSluice } from '../support/sluice.ts';

const currentKey = { pk: 'config', sk: 'current' };
const documentIn = (item) => JSON.parse(gunzipSync(item.document).toString());

const later = {
  holidays: ['2027-12-25'],
  queues: { q: { limit: 1, direct: true, colour: 'red' } },
  pools: { users: { ann: { size: 2, warmth: 1 } } },
  rules: [
    { name: 'new key', when: { moon: ['full'] }, reject: 'No' },
    { name: 'new value', when: { user: [{ soundsLike: 'ann' }] }, reject: 'No' },
    { name: 'new action', when: {}, postpone: true },
    { name: 'known', when: { tag: ['x'] }, queue: 'q', note: 'new' },
  ],
};

/** A server on a table in which a later release has stored this document. */
async function startAfterLaterRelease(document) {
  const sluice = await startSluice({ config: {} });
  const { table } = sluice.platform;
  const item = await table.get(currentKey);
  const packed = gzipSync(JSON.stringify(document));
  await table.put({ ...item, revision: 2, version: 2, document: packed, approvedBy: 'bob' });
  sluice.clock.advance(5000);
  // The route table does not list the later settings, so this caller's replies are not held to it.
  const reader = httpCaller(sluice.url, { secret, user: 'admin', groups: ['sluice-admins'] });
  return { ...sluice, table, reader };
}

describe("a configuration with a later release's settings", () => {
  it('is served without them, and without the rules that depend on them', async () => {
    const { admin, logs } = await startAfterLaterRelease(later);
    await granted(admin);
    await queued(admin);
    const explain = async (body) => (await admin.post('/v1/routing/explain', body)).body;
    expect(await explain({ cost: 1, tag: 'x' })).toMatchObject({ rule: 'known', queue: 'q' });
    expect(await explain({ cost: 1 })).toMatchObject({ queue: 'SMALL' });
    const warnings = logs.filter(({ level }) => level === 'warn');
    expect(warnings.map(({ ignored }) => ignored.toSorted())).toEqual([
      ['holidays', 'pools.users.ann.warmth', 'queues.q.colour'].concat(
        ['0', '1', '2', '2.postpone', '3.note'].map((path) => `rules.${path}`),
      ),
    ]);
  });

  it('keeps them through a pause, in what it shows, and in its history', async () => {
    const { admin, reader, table } = await startAfterLaterRelease(later);
    expect((await admin.post('/v1/queues/q/pause', {})).body.paused).toBe(true);
    const item = await table.get(currentKey);
    expect(documentIn(item)).toEqual(later);
    expect(item.approvedBy).toBe('bob');
    expect((await reader.get('/v1/config')).body).toMatchObject(later);

    const refused = await putConfig(reader, later);
    expect(refused.body.detail).toContain('queues.q.colour: unknown field');
    const { changes } = (await putConfig(reader, { queues: { q: { limit: 1 } } })).body;
    expect(changes).toContainEqual({ path: 'queues.q.colour', from: 'red' });
    expect((await reader.get('/v1/config/versions/2')).body.config).toMatchObject(later);
    expect(documentIn(await table.get(currentKey)).holidays).toBeUndefined();
  });

  it('keeps them through a change of limits', async () => {
    const { admin, table } = await startAfterLaterRelease(later);
    const changes = [{ path: 'queues.q.limit', from: 1, to: 2 }];
    expect((await admin.post('/v1/config/queues/q/limits', { changes })).status).toBe(200);
    const queues = { q: { ...later.queues.q, limit: 2 } };
    expect(documentIn(await table.get(currentKey))).toMatchObject({ ...later, queues });
    await granted(admin);
    await granted(admin);
  });

  it('gains no default through a change of limits', async () => {
    const { admin, table } = await startAfterLaterRelease({});
    const stored = JSON.parse(storedJson(documentSchema.parse({})));
    const changes = [{ path: 'queues.SMALL.maxQueued', from: null, to: 2 }];
    await admin.post('/v1/config/queues/SMALL/limits', { changes });
    stored.queues.SMALL.maxQueued = 2;
    expect(documentIn(await table.get(currentKey))).toEqual(stored);
  });

  it('is refused if a known setting has a new value, since its default may be laxer', async () => {
    const { admin } = await startAfterLaterRelease({ bundles: { minRedaction: 'everything' } });
    expect(await ask(admin)).toMatchObject({
      status: 503,
      body: { code: 'newer-format', detail: expect.stringContaining('bundles.minRedaction') },
    });
  });
});

describe('a setting that is added to the schema', () => {
  const { pools, rules, capacities } = documentSchema.shape;
  const added = {
    size: z.int().default(7),
    extra: z.object({ on: z.int().default(1) }).prefault({}),
  };
  const next = documentSchema.extend({
    ...added,
    pools: pools.unwrap().extend({ extra: added.extra }).prefault({}),
    rules: z.array(rules.unwrap().element.safeExtend(added)).default([]),
    capacities: z.record(z.string(), capacities.unwrap().valueType.safeExtend(added)).default({}),
  });
  const document = {
    rules: [{ name: 'r', priority: 1 }],
    capacities: { c: { limit: 1, shares: { SMALL: 1 } } },
  };

  it('is not stored while it has its default, so earlier releases still read the document', () => {
    const asBefore = storedJson(documentSchema.parse(document));
    expect(storedJson(next.parse(document), next)).toBe(asBefore);
  });

  it('leaves the defaults of the first release in the text, so that its digest stays the same', () => {
    const first = JSON.parse(storedJson(next.parse(document), next));
    expect(Object.keys(first.pools)).toHaveLength(15);
    expect(first).toMatchObject({
      costThreshold: 30_000_000,
      queues: { REFLECTION_LARGE: { limit: 1, queueTimeoutSeconds: 86_400 } },
      rules: [{ when: {} }],
      bundles: { downloads: 'owners', minRedaction: 'credentials' },
    });
  });

  it('is stored once it is set', () => {
    const config = next.parse({ ...document, size: 8, pools: { extra: { on: 2 } } });
    expect(next.parse(JSON.parse(storedJson(config, next)))).toEqual(config);
  });
});
