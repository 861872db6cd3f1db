import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Code } from 'aws-cdk-lib/aws-lambda';
import { bundleFunctions, projectRoot } from './bundle-functions.ts';

const isCheckout = import.meta.url.endsWith('.ts');
let bundles: string | undefined;

/** A function's bundle: the one in the package, or in a checkout one made from the source. */
export function functionCode(name: string): Code {
  bundles ??= isCheckout ? scratchFolder(bundleFunctions) : join(projectRoot, 'bundles');
  return Code.fromAsset(join(bundles, name));
}

/** The code of a layer that holds one file. */
export function fileCode(name: string, text: string): Code {
  return Code.fromAsset(scratchFolder((folder) => writeFileSync(join(folder, name), text)));
}

function scratchFolder(fill: (folder: string) => void): string {
  scratchRoot ??= removedAtExit(mkdtempSync(join(tmpdir(), 'sluice-cdk-')));
  const folder = mkdtempSync(join(scratchRoot, 'asset-'));
  fill(folder);
  return folder;
}

let scratchRoot: string | undefined;

function removedAtExit(folder: string): string {
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
