/** The pool routes as one caller uses them. Nothing is held open unless a test asks for it. */
export function poolCalls(http) {
  const path = ({ engineId }, rest = '') => `/v1/engines/${engineId}${rest}`;
  const asEngine =
    (action) =>
    (launch, body = {}) =>
      http.post(path(launch, `/${action}`), { engineToken: launch.engineToken, ...body });
  const tryAcquire = (wish = {}) => http.post('/v1/pools/acquire', { waitSeconds: 0, ...wish });

  const calls = {
    http,
    tryAcquire,
    acquire: async (wish = {}) => bodyOf(await tryAcquire(wish)),
    register: (launch, body = {}) =>
      asEngine('register')(launch, { endpoint: endpointOf(launch), ...body }),
    heartbeat: asEngine('heartbeat'),
    directive: async (launch) => bodyOf(await calls.heartbeat(launch)).directive,
    stopped: asEngine('stopped'),
    unreachable: (engine, report) => http.post(path(engine, '/unreachable'), report),
    renew: (session, query = '') =>
      http.post(path(session, `/sessions/${session.sessionId}/renew${query}`)),
    end: (session, query = '') =>
      http.delete(path(session, `/sessions/${session.sessionId}${query}`)),
    get: (engine) => http.get(path(engine)),
    drain: (engine, query = '') => http.delete(path(engine, query)),
    list: async (query = '') => bodyOf(await http.get(`/v1/engines${query}`)).engines,

    /** Launches and registers an engine. The launcher's session stays open. */
    async start(wish = {}, registration = {}) {
      const launch = await calls.acquire(wish);
      if (launch.action !== 'launch') throw new Error(`Expected to launch, not ${launch.action}`);
      bodyOf(await calls.register(launch, registration));
      return launch;
    },

    /** Does what a client does, until it is connected. `launches` collects the engines it starts. */
    async connect(wish = {}, launches = []) {
      for (let sessionId = wish.sessionId; ; ) {
        const answer = await calls.acquire({ waitSeconds: 20, ...wish, sessionId });
        sessionId = answer.sessionId;
        if (answer.action === 'connect') return answer;
        if (answer.action === 'launch') {
          launches.push(answer);
          bodyOf(await calls.register(answer));
        } else await new Promise((resolve) => setTimeout(resolve, answer.retryAfterMs));
      }
    },
  };
  return calls;
}

export const endpointOf = ({ engineId }) => `thrift://${engineId.slice(-16)}:10009`;

export const distinct = (answers, field) => [...new Set(answers.map((a) => a[field]))].sort();

function bodyOf({ status, body, text }) {
  if (status >= 300) throw new Error(`${status}: ${text}`);
  return body;
}
