import { readDocumentFile } from '../../../shared/config/config-file.ts';
import { configWarnings } from '../../../shared/routing/config-warnings.ts';
import { importTrino } from '../../import/trino/import-trino.ts';
import { note, printDocument } from '../terminal.ts';

export function importConfig(file: string): void {
  const { yaml, config, differences } = readDocumentFile(file, importTrino);
  printDocument(yaml);
  for (const difference of differences) note(difference);
  for (const warning of configWarnings(config)) note(`Warning: ${warning}`);
}
