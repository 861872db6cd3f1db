import pMap from 'p-map';
import { poolCalls } from '../pools/pool-calls.ts';
import { bodyOf } from './rig.ts';

/** One user has half of the engines, as a service may. The others have five each. */
export async function startEngines({ admin, size }) {
  const userOf = (index) => (index % 2 ? 'busy' : `u${Math.floor(index / 10)}`);
  const start = (index) => poolCalls(admin).start({ user: userOf(index), subdomain: `d${index}` });
  return { engines: await pMap(Array(size.engines).keys(), start, { concurrency: 16 }) };
}

export async function callEngineRoutes({ admin, send, time, timeListing, size }) {
  await time('GET /v1/engines', () => send('GET', '/v1/engines'));
  await time("list one user's engines", () => send('GET', '/v1/engines?user=u1'));
  await timeListing('list all engines', '/v1/engines', 'engines', size.engines);

  const pool = poolCalls(admin);
  const call = (name, request) => time(name, () => request().then(bodyOf));
  const wish = { user: 'busy', subdomain: 'new' };
  const launch = await call('acquire, launches', () => pool.tryAcquire(wish));
  await call('register engine', () => pool.register(launch));
  const session = await call('acquire, live engine', () => pool.tryAcquire(wish));
  await call('engine heartbeat', () => pool.heartbeat(launch));
  await call('renew session', () => pool.renew(session));
  await call('end session', () => pool.end(session));
  await call('drain engine', () => pool.drain(launch));
  await call('engine stopped', () => pool.stopped(launch));
}
