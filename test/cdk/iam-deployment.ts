import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Sluice } from '../../infra/cdk/index.ts';
import { configSchema } from '../../shared/config/config.ts';
import { packConfig } from '../../shared/config/packed-config.ts';
import { session } from './api-gateway.ts';
import { deploy } from './deployment.ts';
import { account, newStack, synthesize } from './synthesize.ts';

/** A document as the properties of the configuration's custom resource. */
export const packed = (document) => ({
  Document: packConfig(configSchema.parse(document)).toString('base64'),
});

/** A deployment with 2,000 listed roles, and a caller for each kind of grant. */
export async function deployWithIam(config) {
  const stack = newStack();
  const listed = Array.from({ length: 2000 }, (_, n) => [
    `arn:aws:iam::${account}:role/sso/eu/team-${n}`,
    { groups: [`team-${n}`] },
  ]);
  const construct = new Sluice(stack, 'Sluice', {
    name: 'test',
    config,
    principals: {
      ...Object.fromEntries(listed),
      [`arn:aws:iam::${account}:role/named`]: { groups: ['listed'] },
    },
    reservedConcurrency: 100,
  });
  const assumedBy = new ServicePrincipal('ec2.amazonaws.com');
  const role = (id, props = {}) => new Role(stack, id, { assumedBy, ...props });
  construct.grantUser(role('Analyst'));
  construct.grantService(role('Gateway', { roleName: 'named' }));
  construct.grantAdmin(role('Operator', { path: '/platform/' }));
  construct.grantEngine(role('Engine'));
  const template = synthesize(stack);
  const sluice = await deploy(template);
  const callerOf = (id) =>
    sluice.as(session(template.all('Role').find(({ path }) => path === `Test/${id}/Resource`).id));
  const [user, admin, engine] = ['Analyst', 'Operator', 'Engine'].map(callerOf);
  return { sluice, template, user, admin, engine, service: sluice.as(session('named')) };
}
