import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AwsSolutionsChecks } from 'cdk-nag';
import { expect, it } from 'vitest';
import { Sluice } from '../../infra/cdk/index.ts';
import { launcherProps } from '../cdk/launcher-props.ts';
import { newStack, synthesize } from '../cdk/synthesize.ts';

it('deploys nothing for launchers where there are none', () => {
  const stack = newStack();
  expect(new Sluice(stack, 'Sluice').engineWorker).toBeUndefined();
  const { resources, functions } = synthesize(stack);
  const hasLambdaClient = (name) =>
    readFileSync(join(functions[name].asset, 'index.cjs')).includes('AWSGirApiService');
  expect(Object.keys(functions).filter(hasLambdaClient)).toEqual(['support-bundle']);
  expect(JSON.stringify(resources)).not.toMatch(/engine-worker|SLUICE_LAUNCH|ecs:|emr-|PassRole/);
});

it('gives the rights of one kind of launcher to the worker alone', () => {
  const stack = newStack();
  new Sluice(stack, 'Sluice', { launchers: { trino: launcherProps(stack).ecs } });
  const { all, functions, permissionsOf } = synthesize(stack);
  const holders = (pattern) =>
    Object.keys(functions).filter((name) =>
      permissionsOf(functions[name].Role.split('/')[1]).some(({ action }) => pattern.test(action)),
    );
  expect(all('Alarm').at(-1).path).toContain('/LauncherErrors/');
  expect(holders(/^(ecs|iam):/)).toEqual(['engine-worker']);
  expect(holders(/^(emr-serverless|ec2):/)).toEqual([]);
  expect(functions['pool-acquire'].Environment.Variables.SLUICE_LAUNCHED_TYPES).toBe('TRINO');
});

it('passes cdk-nag with both kinds, and a worker in a VPC', () => {
  const stack = newStack();
  const { ecs, emr, vpc } = launcherProps(stack);
  const sluice = new Sluice(stack, 'Sluice', {
    launchers: { A: ecs, B: emr },
    workerNetwork: { vpc },
  });
  expect(new AwsSolutionsChecks(stack.node.root).validateScope(sluice).violations).toEqual([]);
});

it.each([
  ['launchers.A: give its container a healthCheck', ({ ecs }) => ecs, { hasHealthCheck: false }],
  ['set workerNetwork', ({ ecs }) => ({ ...ecs, ready: 'http://{host}:8080/v1/info' })],
  ['A.ready: must be a URL', ({ emr }) => ({ ...emr, ready: undefined })],
  ['A.imagee: unknown field', ({ ecs }) => ({ ...ecs, imagee: 'x' })],
  ['must be an ECS cluster', ({ ecs }) => ({ ...ecs, cluster: 'engines' })],
  [
    "Lambda's environment has room",
    ({ ecs }) => ({ ...ecs, warm: Array(300).fill({ user: 'ann' }) }),
  ],
])('refuses a launcher, and says: %s', (cause, pick, ids = {}) => {
  const stack = newStack();
  const launchers = { A: pick(launcherProps(stack, ids)) };
  expect(() => new Sluice(stack, 'Sluice', { launchers })).toThrow(cause);
});
