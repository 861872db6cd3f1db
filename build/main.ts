import { chmod, rm, writeFile } from 'node:fs/promises';
import { writePage } from '../clients/console/server/build-page.ts';
import { bundleFunctions } from '../infra/cdk/bundle-functions.ts';
import { compile } from './compile.ts';
import { generatedDocs } from './generated-docs.ts';

/** Builds the npm package into `dist/`, which mirrors the source folders. */

await rm('dist', { recursive: true, force: true });
await compile('dist');
await chmod('dist/clients/cli/main.js', 0o755);
await writeFile('dist/openapi.json', generatedDocs()['openapi.json']);
bundleFunctions('dist/bundles');
await writePage('dist');
