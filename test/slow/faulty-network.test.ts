import { expect, it } from 'vitest';
import { runFaultyNetwork } from '../faults/faulty-network.ts';

it('passes no limit, and loses no slot and nothing acknowledged, on a faulty network', async () => {
  const options = { seconds: 30, faultRate: 0.2, killEverySeconds: 5, seed: 1 };
  const { violations, dynamodb, s3, ...counts } = await runFaultyNetwork(options);
  expect(violations).toEqual([]);
  const { grants, profileParts, configVersions, kills } = counts;
  expect([grants, profileParts, configVersions, kills, dynamodb.faults, s3.faults]).not.toContain(
    0,
  );
});
