import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject } from 'vitest';
import { cliIn } from '../cli/support.ts';

/**
 * Does what a guide to a proxy says, and gives how many outputs it checked. A block with a file's name
 * is saved, `sh` is run, and "prints" is found in the output before it.
 */
export async function followGuide(guide, env) {
  const { cwd, start } = await cliIn();
  let [printed, checks] = ['', 0];
  for (const [, title, text] of guide.matchAll(/^```\w+(?: title="(.+)")?\n([\s\S]*?)^```$/gm)) {
    if (title === 'prints') {
      for (const line of text.trim().split('\n')) expect(printed).toContain(line);
      checks++;
    } else if (title) await writeFile(join(cwd, title), text);
    else if (text.startsWith('npx sluice')) {
      const { output } = start(
        text.trim().replace('sluice serve', '$& --port 0').split(' ').slice(2),
      );
      await expect.poll(() => output.stdout, { timeout: 60_000 }).toMatch(/listening/i);
    } else {
      const script = text.replaceAll(
        'npx sluice',
        `${process.execPath} ${inject('sluiceCommand')}`,
      );
      printed = (await promisify(execFile)('sh', ['-ec', script], { cwd, env })).stdout;
    }
  }
  return checks;
}
