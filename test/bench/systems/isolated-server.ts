// Sluice as Lambda runs it: an instance of a function serves one request at a time, so calls learn
// nothing from each other in memory. A new instance starts at once, and all share one store client.
import { createServer } from 'node:http';
import { allocateHandler } from '../../../functions/allocate/handler.ts';
import { releaseHandler } from '../../../functions/release/handler.ts';
import { renewHandler } from '../../../functions/renew/handler.ts';
import { gateway } from '../../../infra/local/gateway.ts';
import { listenOnLoopback } from '../../../infra/local/listen.ts';
import { startLocalServer } from '../../../infra/local/local-server.ts';
import { tokenVerifier } from '../../../infra/local/tokens.ts';
import { createAdmission } from '../../../shared/admission/admission.ts';
import { ConfigSource } from '../../../shared/config/config-source.ts';

// This server only makes the table and stores the configuration. No request goes to it.
const { platform, secret } = await startLocalServer(JSON.parse(process.argv[2]));

function asLambda(createHandler) {
  const warm = [];
  return async (event, context) => {
    const handler =
      warm.pop() ?? createHandler(createAdmission(platform, new ConfigSource(platform)));
    try {
      return await handler(event, context);
    } finally {
      warm.push(handler);
    }
  };
}

const handlers = {
  allocate: asLambda(allocateHandler),
  renew: asLambda(renewHandler),
  release: asLambda(releaseHandler),
};
console.log(
  await listenOnLoopback(createServer(gateway(handlers, await tokenVerifier(secret))), 0),
);
