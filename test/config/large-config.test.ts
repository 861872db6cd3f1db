import { describe, expect, it } from 'vitest';
import { configSchema } from '../../shared/config/config.ts';
import { putConfig } from '../admission/lease-calls.ts';
import { startSluice } from '../support/sluice.ts';

/** Each rule lists 1,000 users. */
const configOf = (rules, user) => ({
  rules: Array.from({ length: rules }, (_, n) => ({
    name: `rule-${n}`,
    when: { user: Array(1000).fill(user) },
    queue: 'SMALL',
  })),
});

describe('a large configuration', () => {
  it('replaces another, and counts the changes that its reply has no room for', async () => {
    const { admin } = await startSluice();
    expect((await putConfig(admin, configOf(7, 'a'.repeat(500)))).body.version).toBe(1);
    const { status, body } = await putConfig(admin, configOf(7, 'b'.repeat(500)));
    expect([status, body.version]).toEqual([200, 2]);
    expect(body.changes.length).toBeGreaterThan(0);
    expect(body.changes.length + body.changesLeftOut).toBe(7);
  });

  it('is refused if no reply could hold it', () => {
    const { error } = configSchema.safeParse(configOf(7, '"'.repeat(250)));
    expect(error?.issues[0].message).toContain('at most 6 MB');
  });
});
