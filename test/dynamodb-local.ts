// Runs the store and API suites on AWS's DynamoDB Local, which needs a JDK, 17 or later.
// Arguments replace the list of suites: npm run test:dynamodb-local -- test/pools
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const simulator = 'amplify-dynamodb-simulator';
const version = '2.9.30';
const storeAndApiSuites = [
  'test/simulation/table-contract',
  'test/upgrading/',
  ...['admission', 'api', 'bundles', 'jobs', 'pools', 'profiles'].map((area) => `test/${area}/`),
];

const folder = mkdtempSync(join(tmpdir(), 'sluice-dynamodb-local-'));
let java;
try {
  const quietly = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', ['install', '--prefix', folder, ...quietly, `${simulator}@${version}`], {
    stdio: 'inherit',
  });
  java = startDynamoDbLocal();
  const url = await printedUrl(java);
  java.stdout.resume();
  const suites = process.argv.length > 2 ? process.argv.slice(2) : storeAndApiSuites;
  const vitest = spawn('npx', ['vitest', 'run', ...suites], {
    stdio: 'inherit',
    env: { ...process.env, SLUICE_TEST_DYNAMODB: url },
  });
  process.exitCode = (await once(vitest, 'exit'))[0] ?? 1;
} finally {
  java?.kill('SIGKILL');
  rmSync(folder, { recursive: true, force: true });
}

function startDynamoDbLocal() {
  const launcher = fileURLToPath(new URL('support/OnLoopback.java', import.meta.url));
  const libraries = [
    '-Djava.library.path=DynamoDBLocal_lib',
    '-cp',
    'DynamoDBLocal.jar:DynamoDBLocal_lib/*',
  ];
  return spawn('java', [...libraries, launcher], {
    cwd: join(folder, 'node_modules', simulator, 'emulator'),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
}

async function printedUrl({ stdout }) {
  for await (const line of createInterface(stdout)) if (line.startsWith('http://')) return line;
  throw new Error('DynamoDB Local did not start.');
}
