import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { bundleFunctions, bundleOptions, projectRoot } from '../../infra/cdk/bundle-functions.ts';
import { percentile } from './rig.ts';

const onlyTheClient = `
  import { DynamoDBClient, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
  const client = new DynamoDBClient({ endpoint: process.env.AWS_ENDPOINT_URL });
  export const handler = (input) => client.send(new UpdateItemCommand(input));`;

const onlyTheLibraries = `${onlyTheClient}
  import { Logger } from '@aws-lambda-powertools/logger';
  import { Metrics } from '@aws-lambda-powertools/metrics';
  import middy from '@middy/core';
  import * as z from 'zod';
  const settings = z.object({ tableName: z.string() }).parse(JSON.parse(process.env.SLUICE_SETTINGS));
  export const parts = [new Logger(), new Metrics(), middy(handler), settings];`;

// As a module, since a script that is given with `-e` has `node:crypto` loaded for it.
const timeImport = `
  const require = process.getBuiltinModule('module').createRequire(process.argv[1]);
  const start = performance.now();
  require(process.argv[1]);
  console.log(performance.now() - start);`;

/**
 * How long the `allocate` bundle takes to import in a new process, beside a bundle of only the DynamoDB
 * client as it comes. Two more are built as ours are: that client, and all our libraries without our code.
 * Times are medians of runs that take turns. SLUICE_TEST_NODE names the Node binary.
 */
export function benchBundle(runs = 21) {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  try {
    bundleFunctions(folder);
    const outfile = (name) => join(folder, name, 'index.cjs');
    const build = (name, contents, options = {}) => {
      const stdin = { contents, resolveDir: projectRoot };
      buildSync({ ...bundleOptions, stdin, outfile: outfile(name), ...options });
    };
    build('client', onlyTheClient, { alias: {} });
    build('trimmedClient', onlyTheClient);
    build('libraries', onlyTheLibraries);

    const times = { allocate: [], client: [], trimmedClient: [], libraries: [] };
    for (let run = 0; run < runs; run++) {
      for (const name in times) times[name].push(importMs(outfile(name)));
    }
    const figures = {};
    for (const name in times) {
      figures[name] = {
        bytes: statSync(outfile(name)).size,
        importMs: percentile(times[name], 0.5),
      };
    }
    return { ...figures, ratio: figures.allocate.importMs / figures.client.importMs };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function importMs(file) {
  const env = {
    SLUICE_SETTINGS: JSON.stringify({ tableName: 'sluice', bucketName: 'sluice' }),
    AWS_REGION: 'us-east-1',
    // Importing sends nothing.
    AWS_ENDPOINT_URL: 'http://127.0.0.1',
    AWS_ACCESS_KEY_ID: 'none',
    AWS_SECRET_ACCESS_KEY: 'none',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
  const node = process.env.SLUICE_TEST_NODE ?? process.execPath;
  return Number(execFileSync(node, ['--input-type=module', '-e', timeImport, file], { env }));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(benchBundle());
