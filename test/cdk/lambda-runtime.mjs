// One execution environment: it loads a bundle, and runs the invocations that its parent sends.
import { subscribe } from 'node:diagnostics_channel';
import { createRequire } from 'node:module';

const [file, exported] = process.argv.slice(2);
const realNow = Date.now;
let aheadMs = 0;
Date.now = () => realNow() + aheadMs;

const unanswered = new Set();
subscribe('http.client.request.start', ({ request }) => {
  unanswered.add(request);
  for (const end of ['response', 'close']) request.once(end, () => unanswered.delete(request));
});

const handler = createRequire(file)(file)[exported];

process.on('disconnect', () => process.exit());
process.on('message', async ({ event, timeoutMs, clockAheadMs }) => {
  aheadMs = clockAheadMs;
  const deadline = realNow() + timeoutMs;
  const context = { getRemainingTimeInMillis: () => deadline - realNow() };
  const outcome = await handler(event, context).then(
    (result) => ({ result }),
    (error) => ({ error: error.stack }),
  );
  // Lambda freezes the environment now.
  const reply = { ...outcome, leftRunning: unanswered.size };
  process.stdout.write('', () => process.send(reply));
});
