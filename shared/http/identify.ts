import { decodeJwt } from 'jose';
import { type Caller, callerFrom, type Principal } from '../core/caller.ts';
import { Problem } from '../core/problem.ts';
import { userSchema } from '../core/schemas.ts';
import type { ApiEvent } from './events.ts';

export interface IdentitySettings {
  principals: Record<string, string[]>;
  userClaim: string;
  groupsClaim: string;
}

/** Who API Gateway says is calling, or `undefined` on a route that it leaves open. */
export function identify(event: ApiEvent, settings: IdentitySettings): Caller | undefined {
  const { iam, jwt } = event.requestContext.authorizer ?? {};
  const principal = iam ? fromArn(iam.userArn) : jwt && fromToken(event, settings);
  if (!principal) return undefined;
  const { user } = principal;
  const given = Object.hasOwn(settings.principals, user) ? settings.principals[user] : undefined;
  return callerFrom({ user, groups: [...principal.groups, ...(given ?? [])] });
}

/** A caller chooses its session name, so all sessions of a role are one user: the role. */
function fromArn(arn: string): Principal {
  const session = /^arn:([^:]+):sts::(\d+):assumed-role\/([^/]+)\/.+$/;
  return { user: arn.replace(session, 'arn:$1:iam::$2:role/$3'), groups: [] };
}

/**
 * Reads the token that the gateway has verified. The event's own copy of the claims joins a list
 * with spaces, and then the group "x sluice-admins" cannot be told from two groups.
 */
function fromToken(event: ApiEvent, { userClaim, groupsClaim }: IdentitySettings): Principal {
  const claims = decodeJwt((event.headers.authorization ?? '').replace(/^Bearer +/i, ''));
  const user = userSchema.safeParse(claims[userClaim]);
  if (!user.success) {
    throw new Problem('unauthenticated', `The token needs a user name in its ${userClaim} claim.`);
  }
  const groups = [claims[groupsClaim]].flat().filter((group) => typeof group === 'string');
  return { user: user.data, groups };
}
