import { describe, expect, it } from 'vitest';
import { identify } from '../../shared/http/identify.ts';
import { settingsSchema } from '../../shared/platform/settings.ts';
import { bearer, iamCaller, session } from './api-gateway.ts';
import { account } from './synthesize.ts';

const operators = `arn:aws:iam::${account}:role/operators`;

function whoIs({ headers, authorizer }, given = {}) {
  const principals = { [operators]: ['sluice-admins'] };
  const settings = settingsSchema.parse({ tableName: 't', bucketName: 'b', principals, ...given });
  return identify({ headers, requestContext: { authorizer } }, settings);
}

describe('an IAM caller', () => {
  it('is the same in every session of its role', () => {
    const admin = { user: operators, groups: ['sluice-admins'], role: 'admin' };
    expect(whoIs(session('operators', 'ann'))).toEqual(admin);
    expect(whoIs(session('operators', 'i-0abc@example.com'))).toEqual(admin);
  });

  it('is not the role of the same name in another account, nor the user of that name', () => {
    expect(whoIs(session('operators', 'ann', '999999999999'))).toEqual({
      user: 'arn:aws:iam::999999999999:role/operators',
      groups: [],
      role: 'user',
    });
    expect(whoIs(iamCaller(`arn:aws:iam::${account}:user/operators`)).role).toBe('user');
  });

  it.each(['operators', 'sluice-admins'])('gains nothing by the session name %s', (name) => {
    const user = `arn:aws:iam::${account}:role/analysts`;
    expect(whoIs(session('analysts', name))).toEqual({ user, groups: [], role: 'user' });
  });

  it('gains nothing from a token that it sends as well', () => {
    const { headers } = bearer({ sub: operators, groups: ['sluice-admins'] });
    expect(whoIs({ ...session('analysts'), headers }).role).toBe('user');
  });

  it('is refused if it is a federated user, whose name anyone may take', () => {
    const federated = iamCaller(`arn:aws:sts::${account}:federated-user/ann`);
    expect(() => whoIs(federated)).toThrow('Sign as an IAM role or user');
  });
});

describe('a caller with a token', () => {
  it('keeps a group with a space in its name as one group', () => {
    const groups = ['not sluice-admins'];
    expect(whoIs(bearer({ sub: 'ann', groups }))).toEqual({ user: 'ann', groups, role: 'user' });
  });

  it('has a role only by the groups that the deployment names', () => {
    const named = { adminGroups: ['Data Platform'], serviceGroups: [] };
    const roleIn = (...groups) => whoIs(bearer({ sub: 'ann', groups }), named).role;
    expect(roleIn('Data Platform')).toBe('admin');
    expect(roleIn('sluice-admins', 'sluice-services')).toBe('user');
  });

  it('is read from the claims that the deployment names, with or without "Bearer"', () => {
    const caller = bearer({ sub: 'id', username: 'ann', 'cognito:groups': 'etl' });
    caller.headers.authorization = caller.headers.authorization.replace('Bearer ', '');
    const claims = { userClaim: 'username', groupsClaim: 'cognito:groups' };
    expect(whoIs(caller, claims)).toEqual({ user: 'ann', groups: ['etl'], role: 'user' });
  });

  it('is refused if it sends the header twice', () => {
    const caller = bearer({ sub: 'ann' });
    caller.headers.authorization += `,${caller.headers.authorization}`;
    expect(() => whoIs(caller)).toThrow('Send one Authorization header');
  });
});
