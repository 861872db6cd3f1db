import { type Role, roleGroups } from '../../../shared/core/caller.ts';
import { connect, localToken, loginName, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { print, show } from '../terminal.ts';

export async function printToken(
  user: string | undefined,
  options: { dataDir: string; group?: string[]; role?: Role },
): Promise<void> {
  if (user === '') throw new Failure("The user's name is empty. For an admin's token, give none.");
  const { dataDir, group = [], role = user ? 'user' : 'admin' } = options;
  const groups = role === 'user' ? group : [...group, roleGroups[role]];
  print([await localToken(dataDir, { user: user ?? loginName(), groups })]);
}

export async function whoami(options: ServerOptions): Promise<void> {
  const { api } = await connect(options);
  show(options, await api.whoami(), ({ user, role, groups }) => [
    `User:    ${user}`,
    `Role:    ${role}`,
    `Groups:  ${groups.join(', ') || '-'}`,
  ]);
}
