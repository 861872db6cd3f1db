import { stringify } from 'yaml';
import { readConfigFile } from '../../../shared/config/config-file.ts';
import { configWarnings } from '../../../shared/routing/config-warnings.ts';
import type { Output } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { table } from '../format.ts';
import { note, printDocument, show } from '../terminal.ts';

export async function getConfig(options: ServerOptions & { at?: number }): Promise<void> {
  const { api } = await connect(options);
  const config =
    options.at === undefined
      ? await api.getConfig()
      : (await api.getConfigVersion({ version: options.at })).config;
  printDocument(options.json ? JSON.stringify(config, null, 2) : stringify(config));
}

export function checkConfig(file: string, options: { json?: boolean }): void {
  const config = readConfigFile(file);
  show(options, config, () => [`${file} is valid.`]);
  for (const warning of configWarnings(config)) note(`Warning: ${warning}`);
}

export async function diffConfig(file: string, options: ServerOptions & { exitCode?: boolean }) {
  const config = readConfigFile(file);
  const result = await (await connect(options)).applyConfig(config, { dryRun: true });
  show(options, result, describe);
  if (options.exitCode && (result.changes.length > 0 || result.changesLeftOut))
    process.exitCode = 2;
}

export async function applyConfig(file: string, options: ServerOptions): Promise<void> {
  const config = readConfigFile(file);
  show(options, await (await connect(options)).applyConfig(config), (result) => [
    ...describe(result),
    `Version ${result.version} is in force.`,
  ]);
}

export async function configHistory(options: ServerOptions): Promise<void> {
  const { api } = await connect(options);
  show(options, await api.listConfigVersions(), ({ versions }) =>
    table(versions, {
      VERSION: ({ version }) => version,
      SAVED: ({ version, savedAt }) => (version > 0 ? savedAt : undefined),
      AUTHOR: ({ author }) => author,
    }),
  );
}

function describe({ changes, changesLeftOut, warnings }: Output<'putConfig'>): string[] {
  const lines = changes.map(({ path, from, to }) => {
    if (from === undefined) return `+ ${path}: ${JSON.stringify(to)}`;
    if (to === undefined) return `- ${path}: ${JSON.stringify(from)}`;
    return `~ ${path}: ${JSON.stringify(from)} -> ${JSON.stringify(to)}`;
  });
  if (changesLeftOut) lines.push(`Changes that are too large to list: ${changesLeftOut}.`);
  return [...(lines.length > 0 ? lines : ['No changes.']), ...warnings.map((w) => `Warning: ${w}`)];
}
