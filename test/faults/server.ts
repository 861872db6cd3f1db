// Sluice in a process that can be killed. The argument is the options of `startLocalServer`, as JSON.
import { startLocalServer } from '../../infra/local/local-server.ts';

const ignore = () => {};
const log = {
  info: ignore,
  warn: ignore,
  error: (message, { error }) => console.error(message, error?.message),
};
const server = await startLocalServer({ ...JSON.parse(process.argv[2]), log });

process.on('disconnect', () => process.exit());
process.on('message', (order) => {
  if (order === 'clean up') return server.cleanUp().catch(ignore);
  globalThis.gc();
  process.send(process.memoryUsage());
});
process.send(server.url);
