import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { inject } from 'vitest';

export const account = '111122223333';
export const region = 'eu-west-1';

export function newApp(context = {}) {
  return new App({
    outdir: mkdtempSync(join(inject('runFolder'), 'cdk.out-')),
    // This puts each asset's folder in the template.
    context: {
      'aws:cdk:enable-asset-metadata': true,
      'aws:cdk:enable-path-metadata': true,
      ...context,
    },
  });
}

export const newStack = (options = {}) => new Stack(newApp(), 'Test', options);

/** A stack's template as CloudFormation would see it once every resource has its name. */
export function synthesize(stack) {
  const assembly = stack.node.root.synth();
  const { template } = assembly.getStackArtifact(stack.artifactId);
  const resolve = resolver(template.Resources);
  const resources = Object.entries(template.Resources).map(([id, resource]) => ({
    ...resource,
    ...resolve(resource.Properties),
    id,
    kind: resource.Type,
    path: resource.Metadata?.['aws:cdk:path'] ?? '',
    asset: join(assembly.directory, resource.Metadata?.['aws:asset:path'] ?? ''),
  }));
  const all = (kind) => resources.filter((resource) => resource.kind.endsWith(`::${kind}`));
  return {
    resources,
    all,
    outputs: resolve(template.Outputs),
    /** By the name of its folder under `functions/`. */
    functions: Object.fromEntries(
      all('Function').flatMap((fn) => {
        const name = /\/([\w-]+)\/Function\/Resource$/.exec(fn.path)?.[1];
        return name ? [[name, fn]] : [];
      }),
    ),
    /** Every pair of an action and a resource that a role's policies allow. */
    permissionsOf: (roleName) =>
      all('Policy')
        .filter(({ Roles }) => Roles?.includes(roleName))
        .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
        .flatMap(({ Action, Resource, Condition }) =>
          [Action]
            .flat()
            .flatMap((action) =>
              [Resource].flat().map((resource) => ({ action, resource, condition: Condition })),
            ),
        ),
  };
}

export function allows(permission, { action, resource }) {
  const matches = (pattern, text) =>
    new RegExp(`^${pattern.replaceAll(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`).test(text);
  return matches(permission.action, action) && matches(permission.resource, resource);
}

/** A resource's name is its logical id, which a bucket has in lower case. */
function resolver(resources) {
  const pseudo = { 'AWS::Partition': 'aws', 'AWS::Region': region, 'AWS::AccountId': account };
  const nameOf = (id) =>
    resources[id].Type === 'AWS::S3::Bucket'
      ? id.toLowerCase()
      : (resources[id].Properties?.RoleName ?? id);
  const arnOf = (id) =>
    ({
      'AWS::DynamoDB::Table': `arn:aws:dynamodb:${region}:${account}:table/`,
      'AWS::S3::Bucket': 'arn:aws:s3:::',
      'AWS::Lambda::Function': `arn:aws:lambda:${region}:${account}:function:`,
      'AWS::IAM::Role': `arn:aws:iam::${account}:role/`,
      'AWS::IAM::User': `arn:aws:iam::${account}:user/`,
    })[resources[id].Type]?.concat(nameOf(id));

  return function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    if (value.Ref)
      return pseudo[value.Ref] ?? (resources[value.Ref] ? nameOf(value.Ref) : value.Ref);
    if (value['Fn::Join']) return resolve(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
    if (value['Fn::ImportValue']) return `import:${value['Fn::ImportValue']}`;
    if (value['Fn::GetAtt']) {
      const [id, attribute] = value['Fn::GetAtt'];
      return (attribute === 'Arn' && arnOf(id)) || `${id}.${attribute}`;
    }
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item)]));
  };
}
