// Sluice in a process of its own. The argument is the options of `startLocalServer`, as JSON.
import { profileServer } from '../../clients/cli/actions/serve.ts';
import { startLocalServer } from '../../infra/local/local-server.ts';

const { cleanUpEveryMs, ...options } = JSON.parse(process.argv[2]);
const server = await startLocalServer({ ...options, profileServer });
if (cleanUpEveryMs) setInterval(() => server.cleanUp().catch(console.error), cleanUpEveryMs);
console.log(server.url);
