import { Stop } from '../core/stop.ts';
import { ClientQuery, type QueryServices } from './client-query.ts';
import { type Exchange, headerOf, sendText } from './exchange.ts';
import { statementOf } from './statement.ts';
import { maxAnswerBytes, readAll } from './upstream.ts';

const statementLink = /^\/v1\/statement\/(?:queued|executing)\/(\w+)\//;
const queryPath = /^\/v1\/query\/(\w+)(?:\/killed|\/preempted)?$/;

/** Answers one request. Whatever cannot start or end a query passes through as it is. */
export async function answer(exchange: Exchange, services: QueryServices, isDraining: boolean) {
  const { method, pathname } = exchange;
  // Trino takes many spellings of this path, and none of them may get past the guard.
  if (method === 'POST' && /statement|%/.test(pathname))
    return post(exchange, services, isDraining);

  const linkedId = statementLink.exec(pathname)?.[1];
  if (linkedId) {
    const query = services.open.get(linkedId);
    if (query?.hasLink(pathname)) return query.serve(exchange);
    // Trino shows its own links only once a query has been admitted, here or at another proxy.
    return exchange.relayPage(await exchange.forward({ readable: true }));
  }
  const named = services.open.get(queryPath.exec(pathname)?.[1] ?? '');
  if (named) return manage(exchange, named, services);
  return exchange.relay(await exchange.forward());
}

async function post(exchange: Exchange, services: QueryServices, isDraining: boolean) {
  const { response } = exchange;
  if (services.open.isFull || (isDraining && statementOf(exchange).needsSlot)) {
    response.setHeader('connection', 'close');
    const cause = isDraining ? 'is shutting down' : 'has too many open queries';
    return sendText(response, 503, `The proxy ${cause}. Send the query again.`);
  }
  const reply = await exchange.forward({ readable: true });
  if (reply.statusCode !== 200) return exchange.relay(reply);
  const first = JSON.parse((await readAll(reply, maxAnswerBytes)).toString());
  if (!first.nextUri) return exchange.json(first, reply);
  const query = new ClientQuery(services, exchange, first);
  services.open.add(query);
  exchange.json(query.first, reply);
}

/** Shows, cancels or kills a query by its id. Trino knows nothing of one that is held, yet says "done". */
async function manage(exchange: Exchange, query: ClientQuery, services: QueryServices) {
  const { method, response } = exchange;
  const { isDispatched, id } = query.engine;
  const reply = await exchange.forward({ path: exchange.path.replace(query.first.id, id) });
  const status = reply.statusCode ?? 0;
  const isUnknown = status === 410 || (status === 204 && method === 'DELETE');
  if (!isUnknown || (isDispatched && method !== 'DELETE')) return exchange.relay(reply);

  reply.resume();
  const isOwner = await isFromOwner(exchange, query, services);
  if (!isOwner && !isDispatched) {
    const advice = 'Only its owner can reach it here. An admin can use `sluice revoke`.';
    return sendText(response, 403, `The query waits for a slot. ${advice}`);
  }
  if (method === 'GET')
    return exchange.json({ queryId: id, state: query.isRefused ? 'FAILED' : 'QUEUED' });
  if (isOwner && (method === 'DELETE' || method === 'PUT')) {
    query.stop(new Stop('canceled', 'Query was canceled'));
  }
  response.writeHead(method === 'PUT' ? 202 : 204).end();
}

/** Trino must just have accepted the request's credentials. */
async function isFromOwner(exchange: Exchange, { engine }: ClientQuery, { users }: QueryServices) {
  const credential = headerOf(exchange.headers, 'authorization');
  if (credential && credential === headerOf(engine.headers, 'authorization')) return true;
  const [caller, owner] = await Promise.all([
    users.of(exchange.plainHeaders),
    users.of(engine.headers),
  ]);
  return caller.user !== undefined && caller.user === owner.user;
}
