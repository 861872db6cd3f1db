import { constants, fstatSync, lstatSync, readdirSync } from 'node:fs';

/**
 * The `stdio` that gives a command the descriptors that this process was given, such as `3>log`.
 * Call it before this process opens files or sockets of its own.
 *
 * Node does not say which descriptors it inherited. Its own are event queues, which have no file
 * type, and pipes of which it holds both ends.
 */
export function inheritedStdio(): (number | 'ignore')[] {
  const open = openDescriptors();
  const passed = open.filter(
    ({ type, inode, access }) =>
      type !== 0 &&
      !(
        type === constants.S_IFIFO &&
        open.some((end) => end.inode === inode && end.access !== access)
      ),
  );
  const numbers = new Set([0, 1, 2, ...passed.map(({ fd }) => fd)]);
  return Array.from({ length: Math.max(...numbers) + 1 }, (_, fd) =>
    numbers.has(fd) ? fd : 'ignore',
  );
}

function openDescriptors() {
  return unlessMissing(() => readdirSync('/dev/fd')).flatMap((name) =>
    unlessMissing(() => {
      const { mode, ino: inode } = fstatSync(Number(name));
      const access = lstatSync(`/dev/fd/${name}`).mode;
      return [{ fd: Number(name), type: mode & constants.S_IFMT, inode, access }];
    }),
  );
}

/** Windows has no `/dev/fd`, and the descriptor that lists it is closed by the time it is looked at. */
function unlessMissing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}
