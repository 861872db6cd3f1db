import { decodeJwt, type JWTPayload } from 'jose';
import { type Caller, callerFrom, type Principal, roleGroups } from '../core/caller.ts';
import { Problem } from '../core/problem.ts';
import { userSchema } from '../core/schemas.ts';
import type { ApiEvent } from './events.ts';

export interface IdentitySettings {
  principals: Record<string, string[]>;
  userClaim: string;
  groupsClaim: string;
  adminGroups: string[];
  serviceGroups: string[];
}

/** Who API Gateway says is calling, or `undefined` on a route that it leaves open. */
export function identify(event: ApiEvent, settings: IdentitySettings): Caller | undefined {
  const { iam, jwt } = event.requestContext.authorizer ?? {};
  const principal = iam ? fromArn(iam.userArn) : jwt && fromToken(event, settings);
  if (!principal) return undefined;
  const { user } = principal;
  const given = Object.hasOwn(settings.principals, user) ? settings.principals[user] : undefined;
  return callerFrom({ user, groups: [...new Set([...principal.groups, ...(given ?? [])])] });
}

/** A caller chooses its session name, so all sessions of a role are one user: the role. */
function fromArn(arn: string): Principal {
  const session = /^arn:([^:]+):sts::(\d+):assumed-role\/([^/]+)\/.+$/;
  const user = arn.replace(session, 'arn:$1:iam::$2:role/$3');
  // A federated user's ARN holds nothing but a name that its maker chose, which may be another's.
  if (!/^arn:[^:]+:iam::/.test(user)) {
    throw new Problem('forbidden', 'Sign as an IAM role or user. A federated user is neither.');
  }
  return { user, groups: [] };
}

function fromToken(event: ApiEvent, settings: IdentitySettings): Principal {
  const { userClaim, groupsClaim } = settings;
  const claims = verifiedClaims(event);
  const user = userSchema.safeParse(claims[userClaim]);
  if (!user.success) {
    throw new Problem('unauthenticated', `The token needs a user name in its ${userClaim} claim.`);
  }
  const groups = [claims[groupsClaim]].flat().filter((group) => typeof group === 'string');
  return { user: user.data, groups: withRoles(groups, settings) };
}

/**
 * Reads the token that the gateway has verified. The event's own copy of the claims joins a list
 * with spaces, and then the group "x sluice-admins" cannot be told from two groups.
 */
function verifiedClaims({ headers }: ApiEvent): JWTPayload {
  // Repeated headers arrive joined by commas, with no sign of which one was verified.
  const token = /^(?:Bearer +)?([\w=-]+\.[\w=-]+\.[\w=-]+)$/i.exec(
    headers.authorization ?? '',
  )?.[1];
  if (!token)
    throw new Problem('unauthenticated', 'Send one Authorization header, with one token.');
  return decodeJwt(token);
}

/** Only the groups that the deployment names carry a role, whatever the issuer's are called. */
function withRoles(groups: string[], { adminGroups, serviceGroups }: IdentitySettings): string[] {
  const isIn = (named: string[]) => named.some((group) => groups.includes(group));
  return [
    ...groups.filter((group) => group !== roleGroups.admin && group !== roleGroups.service),
    ...(isIn(serviceGroups) ? [roleGroups.service] : []),
    ...(isIn(adminGroups) ? [roleGroups.admin] : []),
  ];
}
