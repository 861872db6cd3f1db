import manifest from '../package.json' with { type: 'json' };
import { openApiDocument } from '../shared/api/openapi.ts';
import { apiReference } from './api-reference.ts';

/** The text of each page that comes from the route table, by its name under `docs/`. */
export function generatedDocs() {
  const document = openApiDocument(manifest.version);
  return {
    'openapi.json': `${JSON.stringify(document, null, 2)}\n`,
    'api.md': apiReference(document),
  };
}
