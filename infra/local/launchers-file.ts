import { readDocumentFile } from '../../shared/config/config-file.ts';
import { parse } from '../../shared/core/parse.ts';
import { commandLaunchersSchema } from '../../shared/launchers/local/command-launcher.ts';

/** The launchers in a YAML or JSON file, and what their author should be warned of. */
export function readLaunchersFile(path: string) {
  const launchers = readDocumentFile(path, (document) => {
    if (document === null) throw new Error('It is empty. Name an engine type and its command.');
    return parse(commandLaunchersSchema, document);
  });
  const warnings = Object.entries(launchers)
    .filter(([, { ready }]) => !ready)
    .map(([type]) => `${type} has no \`ready\`, so it gets sessions as soon as its port is open.`);
  return { launchers, warnings };
}
