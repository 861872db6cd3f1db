import { readFile } from 'node:fs/promises';
import type { PageFiles } from './build-page.ts';

const mediaTypes: Record<keyof PageFiles, string> = {
  'page.js': 'text/javascript; charset=utf-8',
  'page.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
};

let builtFromSource: Promise<PageFiles> | undefined;

/** The file of the page that belongs at a path, if any does. */
export async function assetAt(
  path: string,
  page: { takesTokens: boolean },
): Promise<{ type: string; text: string } | undefined> {
  if (path === '/') return { type: 'text/html; charset=utf-8', text: html(page) };
  const name = path.replace('/console/', '') as keyof PageFiles;
  if (!Object.hasOwn(mediaTypes, name)) return undefined;
  return { type: mediaTypes[name], text: await textOf(name) };
}

/** A clone builds the page when it is first asked for. The package has no bundler, and ships it. */
async function textOf(name: keyof PageFiles): Promise<string> {
  if (!import.meta.url.endsWith('.ts')) {
    return readFile(new URL(`../page/${name}`, import.meta.url), 'utf8');
  }
  builtFromSource ??= import('./build-page.ts').then(({ buildPage }) => buildPage());
  return (await builtFromSource)[name];
}

const html = ({ takesTokens }: { takesTokens: boolean }) => `<!doctype html>
<html lang="en" data-takes-tokens="${takesTokens}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sluice</title>
<link rel="icon" href="/console/icon.svg">
<link rel="stylesheet" href="/console/page.css">
<script type="module" src="/console/page.js"></script>
<body><noscript>The console needs JavaScript.</noscript></body>
</html>
`;
