// Sluice in a process of its own. The argument is the options of `startLocalServer`, as JSON.
import { startLocalServer } from '../../infra/local/local-server.ts';

console.log((await startLocalServer(JSON.parse(process.argv[2]))).url);
