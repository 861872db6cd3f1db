import { createServer } from 'node:http';
import { listenOnLoopback } from '../../../infra/local/listen.ts';
import { consoleSite } from '../../console/server/site.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { print } from '../terminal.ts';

/** Serves until it is signalled. It keeps nothing, so there is nothing to clean up. */
export async function serveConsole(options: ServerOptions & { port: number }): Promise<void> {
  const client = await connect(options);
  // A wrong URL or missing credentials are better told here than in the page.
  const { user, role } = await client.api.whoami();
  const site = consoleSite({ client });
  const server = createServer((request, response) => {
    if (!site.serve(request, response)) response.writeHead(404).end();
  });
  const url = await listenOnLoopback(server, options.port);
  print([
    `Console: ${url}${site.signInPath}`,
    `The link acts as ${user} (${role}) on ${client.connection.url}, until you stop this with Ctrl-C.`,
  ]);
}
