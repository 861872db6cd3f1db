import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export type PageFiles = Record<'page.js' | 'page.css' | 'icon.svg', string>;

/** Bundles the page in memory. It needs the source and the development dependencies. */
export async function buildPage(): Promise<PageFiles> {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL('../page', import.meta.url)),
    entryPoints: [
      { in: 'main.tsx', out: 'page' },
      { in: 'styles/index.css', out: 'page' },
      { in: 'icon.svg', out: 'icon' },
    ],
    loader: { '.svg': 'copy' },
    // Preact's licence asks that its notice goes with it.
    banner: { js: '/*! Includes Preact, (c) 2015-present Jason Miller, under the MIT License. */' },
    bundle: true,
    minify: true,
    format: 'esm',
    outdir: 'out',
    write: false,
  });
  return Object.fromEntries(
    outputFiles.map((file) => [basename(file.path), file.text]),
  ) as PageFiles;
}

/** Puts the page where the package's server looks for it. */
export async function writePage(distFolder: string): Promise<void> {
  const folder = join(distFolder, 'clients/console/page');
  await mkdir(folder, { recursive: true });
  for (const [name, text] of Object.entries(await buildPage())) {
    await writeFile(join(folder, name), text);
  }
}
