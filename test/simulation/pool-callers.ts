import { poolRoutes } from '../../shared/api/pool-routes.ts';

const defaults = poolRoutes.acquireEngine.body.parse({});

export const callerNamed = (user) => ({ user, groups: ['team'], role: 'user' });

/**
 * One session's life: it acquires, perhaps launches, renews, and ends or dies. In a scene with a
 * `connectBy`, engines are sound and quick, and the session must be connected by then.
 */
export async function runSession(scene, session, wish) {
  const { world, ledger } = scene;
  const { random, time } = world;
  const caller = callerNamed(session.user);
  session.askedAt = time.now();
  let answer = await acquire(scene, session, wish);
  if (scene.connectBy) {
    const lateMs = time.now() - scene.connectBy;
    world.check(answer && lateMs <= 0, () => `${session.name} was not connected in time`);
  }
  if (!answer) return;
  ledger.connected(session, answer);

  const name = { engineId: answer.reply.engineId, sessionId: session.name };
  const endsAt = time.now() + random.between(0, random.pick([50, 1500, 4000, 6000]));
  while (answer.reply) {
    await time.sleep(Math.min(nextCallInMs(scene, session.until), endsAt - time.now()));
    if (time.now() >= endsAt) break;
    answer = await insist(
      world,
      ({ sessions }) => sessions.renew(caller, name),
      `${session.name} renew`,
    );
    if (answer.reply) ledger.renewed(session, answer);
    else ledger.expired(session);
  }
  if (random.chance(0.2)) return;
  ledger.ends(session);
  await insist(world, ({ sessions }) => sessions.end(caller, name), `${session.name} end`);
}

/** The `connect` answer, unless the session is refused or loses patience. */
async function acquire(scene, session, wish) {
  const { world, ledger } = scene;
  const { random, time } = world;
  const givesUpAt = scene.connectBy ?? time.now() + random.pick([100, 2500, 5000]);
  const waitSeconds = random.pick([0, 0, 0.4]);
  let launchedEngineId;
  do {
    const request = {
      ...defaults,
      ...wish,
      sessionId: session.name,
      waitSeconds,
      launchedEngineId,
    };
    const answer = await insist(
      world,
      (pools) => pools.acquire(callerNamed(session.user), request),
      `${session.name} acquire`,
    );
    const { action, engineId, retryAfterMs } = answer.reply ?? {};
    if (action === 'connect') return answer;
    if (action === 'wait') await time.sleep(retryAfterMs);
    else if (action === 'launch') {
      world.check(engineId !== launchedEngineId, () => `${session.name} was told to launch twice`);
      launchedEngineId = engineId;
      if (ledger.engines.has(engineId)) continue;
      scene.running.push(runEngine(scene, ledger.launched(session, answer)));
    } else {
      world.check(answer.code === 'engine-limit', () => `${session.name} was told ${answer.code}`);
      return undefined;
    }
  } while (time.now() < givesUpAt);
}

/** One engine's life. A sound one runs until it is told to stop. Others fail, crash or just die. */
async function runEngine(scene, engine) {
  const { world, ledger } = scene;
  const { random, time } = world;
  const { credentials } = engine;
  const fates = ['runs', 'runs', 'runs', 'runs', 'dies', 'reports an error'];
  const fate = scene.connectBy ? 'runs' : random.pick(fates);
  const fateAt = fate === 'runs' ? Infinity : time.now() + random.between(0, 3000);
  const mostStartupMs = scene.connectBy ? 20 : random.pick([20, 20, 500, 4000]);
  let registersAt = time.now() + random.between(0, mostStartupMs);

  while (engine.goneBy === Infinity) {
    const beatAt = time.now() + nextCallInMs(scene, engine.promisedUntil);
    await time.sleep(Math.min(beatAt, registersAt, fateAt) - time.now());
    if (time.now() >= fateAt) break;
    let send = ({ engines }) => engines.heartbeat(credentials);
    if (time.now() >= registersAt) {
      registersAt = Infinity;
      ledger.registers(engine);
      const registration = { endpoint: engine.name, attributes: {} };
      send = ({ engines }) => engines.register(credentials, registration);
    }
    const answer = await insist(world, send, engine.name);
    const isFair = answer.reply || answer.code === 'superseded';
    world.check(isFair, () => `${engine.name} was told ${answer.code}`);
    ledger.directed(engine, answer);
  }
  if (fate !== 'reports an error') return;
  ledger.ordersEnd(engine);
  await insist(world, ({ engines }) => engines.stopped(credentials, 'oom'), `${engine.name} stops`);
  ledger.isGone(engine);
}

/** Under faults some call at the last moment or after it, which is when a reclaim can race them. */
function nextCallInMs({ world, pace }, until) {
  const { random, time, faultRate } = world;
  const leftMs = Math.max(until - time.now(), 500);
  return faultRate > 0 && random.chance(0.2) ? leftMs + random.between(0, 1200) : leftMs * pace;
}

/** Sends a request until it is answered. Like the SDK, it does not wait long for any one try. */
async function insist(world, handle, label) {
  for (;;) {
    const answer = await new Promise((resolve) => {
      const cancel = world.time.after(700, () => resolve({ code: 'unavailable' }));
      world.request(handle, label).then(resolve).then(cancel);
    });
    if (answer.code !== 'unavailable') return answer;
    await world.time.sleep(world.random.between(10, 100));
  }
}
