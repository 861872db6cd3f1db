import { Aws, Names, Stack, Token, TokenComparison } from 'aws-cdk-lib';
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { Route } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';
import { hasRole, type Role } from '../../shared/core/caller.ts';

const allRoutes = Object.values<Route>(routes);

export const engineRoutes: Route[] = [
  routes.registerEngine,
  routes.engineHeartbeat,
  routes.engineStopped,
  routes.whoami,
];

export function routesOf(role: Role): Route[] {
  const caller = { user: '', groups: [], role };
  return allRoutes.filter((route) => route.role === 'anyone' || hasRole(caller, route.role));
}

/**
 * Lets an identity call these routes. A method's routes under one prefix share one ARN if all are
 * allowed, since a role has only 10 KB for all of its inline policies.
 */
export function grantInvoke(api: HttpApi, grantee: iam.IGrantable, allowed: Route[]): iam.Grant {
  const prefixOf = ({ method, path }: Route) => method + path.split('/', 3).join('/');
  const patterns = allowed.map((route) => {
    const siblings = allRoutes.filter((other) => prefixOf(other) === prefixOf(route));
    return siblings.length > 1 && siblings.every((sibling) => allowed.includes(sibling))
      ? `${prefixOf(route)}*`
      : route.method + route.path.replaceAll(/\{\w+\}/g, '*');
  });
  return iam.Grant.addToPrincipal({
    grantee,
    actions: ['execute-api:Invoke'],
    resourceArns: [...new Set(patterns)].map((pattern) => invokeArn(api, pattern)),
  });
}

export function invokeArn(api: HttpApi, pattern: string): string {
  return Stack.of(api).formatArn({
    service: 'execute-api',
    resource: api.apiId,
    resourceName: `$default/${pattern}`,
  });
}

type Identity = iam.IRole | iam.IUser;

export function identityOf(scope: Construct, { grantPrincipal }: iam.IGrantable): Identity {
  if (!('roleName' in grantPrincipal || 'userArn' in grantPrincipal)) {
    throw new Error(`${scope.node.path}: grant to an IAM role or user, or to what runs as one.`);
  }
  const identity = grantPrincipal as Identity;
  const accounts = Token.compareStrings(identity.env.account, Stack.of(scope).account);
  if (accounts === TokenComparison.DIFFERENT) {
    throw new Error(
      `${scope.node.path}: an HTTP API takes no IAM callers from another account. Have ${identity.node.path} assume a role in this one, and grant to that.`,
    );
  }
  return identity;
}

/** The name that Sluice will know an identity by. A role's has no path, as in its sessions' ARNs. */
export function userNameOf(identity: Identity): string {
  if (!('roleName' in identity)) return identity.userArn;
  const name = givenName(identity) ?? identity.roleName;
  return `arn:${Aws.PARTITION}:iam::${identity.env.account}:role/${name}`;
}

/**
 * Where the policy goes for an identity whose name this stack needs. A generated name makes this
 * stack depend on the identity's, so a policy there, which names the API, would close a circle.
 */
export function policyHolderOf(scope: Construct, identity: Identity): iam.IGrantable {
  const isElsewhere = Stack.of(identity) !== Stack.of(scope) && identity.node.defaultChild;
  if (!isElsewhere || givenName(identity)) return identity;
  const id = `Invoke${Names.uniqueId(identity)}`;
  const existing = scope.node.tryFindChild(id) as iam.Policy | undefined;
  const policy = existing ?? new iam.Policy(scope, id);
  identity.attachInlinePolicy(policy);
  return policy;
}

function givenName({ node }: Construct): string | undefined {
  const name = (node.defaultChild as iam.CfnRole | undefined)?.roleName;
  return Token.isUnresolved(name) ? undefined : name;
}
