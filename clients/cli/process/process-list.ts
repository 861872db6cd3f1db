import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export interface ListedProcess {
  pid: number;
  parent: number;
  group: number;
  /** Whether its terminal sends it what is typed, Ctrl-C included. */
  isInForeground: boolean;
  program: string;
}

/** The processes that have not exited. Linux is asked through `/proc`, since slim images have no `ps`. */
export function listProcesses(): ListedProcess[] {
  const rows = process.platform === 'linux' ? rowsFromProc() : rowsFromPs();
  return rows
    .filter(([, state]) => state && !state.startsWith('Z'))
    .map(([pid, , parent, group, foregroundGroup, program = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      isInForeground: group === foregroundGroup,
      program,
    }));
}

function rowsFromPs(): string[][] {
  const columns = ['pid', 'stat', 'ppid', 'pgid', 'tpgid', 'args'].flatMap((name) => [
    '-o',
    `${name}=`,
  ]);
  const text = execFileSync('/bin/ps', ['-A', ...columns], {
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  return text.split('\n').map((line) => line.trim().split(/\s+/));
}

function rowsFromProc(): (string | undefined)[][] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      try {
        const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
        const [state, parent, group, , , foreground] = stat
          .slice(stat.lastIndexOf(')') + 2)
          .split(' ');
        const [program] = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
        return [pid, state, parent, group, foreground, program];
      } catch {
        // It has exited since the listing.
        return [];
      }
    });
}
