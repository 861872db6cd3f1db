import { unwatchFile, watchFile } from 'node:fs';
import * as z from 'zod';
import { readDocumentFile } from '../../../shared/config/config-file.ts';
import { parse } from '../../../shared/core/parse.ts';
import { groupsSchema, textSchema } from '../../../shared/core/schemas.ts';
import type { Log } from '../../../shared/core/telemetry.ts';
import { messageOf } from '../../sdk/errors.ts';

const members = z.array(
  z.string('must be a name. Put quotes around one that looks like a number'),
  'must be a list of users, such as [ann, bob]',
);
const fileSchema = z.record(textSchema(256).min(1), members.nullable(), {
  error: 'must give each group its users, such as `analysts: [ann, bob]`',
});

/** The groups of each user, from a file that lists each group's users. It follows changes to it. */
export class Groups {
  #byUser = new Map<string, string[]>();
  readonly #path: string | undefined;

  constructor(path: string | undefined, log: Log) {
    this.#path = path;
    if (path === undefined) return;
    this.#byUser = readDocumentFile(path, groupsByUser);
    watchFile(path, { interval: 1000, persistent: false }, () => {
      try {
        this.#byUser = readDocumentFile(path, groupsByUser);
        log.info('Read the groups again.', { users: this.#byUser.size });
      } catch (error) {
        log.error('The groups stay as they were.', { cause: messageOf(error) });
      }
    });
  }

  of(user: string): string[] | undefined {
    return this.#byUser.get(user);
  }

  close(): void {
    if (this.#path !== undefined) unwatchFile(this.#path);
  }
}

function groupsByUser(document: unknown): Map<string, string[]> {
  // A file is empty for a moment while an editor saves it.
  if (document === null) throw new Error('It is empty. For no groups, write {} in it.');
  const byUser = new Map<string, string[]>();
  for (const [group, users] of Object.entries(parse(fileSchema, document))) {
    for (const user of new Set(users)) byUser.set(user, [...(byUser.get(user) ?? []), group]);
  }
  for (const [user, groups] of byUser) {
    if (!groupsSchema.safeParse(groups).success) throw new Error(`${user} is in over 500 groups.`);
  }
  return byUser;
}
