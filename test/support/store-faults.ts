/** A request is picked by the label of its condition, or by a function of it. */
function matches(pattern, request) {
  return typeof pattern === 'string' ? request.label === pattern : pattern(request);
}

/** Picks a read, or a write with no condition, by its action and the start of its partition key. */
export const onPartition = (action, prefix) => (request) =>
  request.action === action && request.text.includes(`{"S":"${prefix}`);

/** Stalls the next store request that matches, until `resume` is called. */
export function stallNext(proxy, pattern) {
  const signal = () => {
    let resolve;
    return Object.assign(
      new Promise((r) => {
        resolve = r;
      }),
      { fire: () => resolve() },
    );
  };
  const [reached, resumed, landed] = [signal(), signal(), signal()];
  const before = proxy.intercept;
  let isArmed = true;
  proxy.intercept = async (request, forward) => {
    if (!isArmed || !matches(pattern, request)) return before(request, forward);
    isArmed = false;
    reached.fire();
    await resumed;
    return forward().finally(landed.fire);
  };
  return {
    reached,
    resume() {
      resumed.fire();
      return landed;
    },
  };
}

/** Answers each matching store request with `fault(forward)`, until the result is called. */
export function failEach(proxy, pattern, fault = (_forward) => undefined) {
  const before = proxy.intercept;
  proxy.intercept = (request, forward) =>
    matches(pattern, request) ? fault(forward) : before(request, forward);
  return () => {
    proxy.intercept = before;
  };
}

/** Lets the next matching request land, and loses its reply, so that the SDK sends it again. */
export function loseNextReply(proxy, pattern) {
  const mend = failEach(proxy, pattern, async (forward) => {
    mend();
    await forward();
  });
}

export const gateWrite = ({ label }) => label?.startsWith('gate.');
export const recordWrite = ({ label }) => label?.startsWith('record.');

/** The store requests that some work makes. */
export async function requestsOf(proxy, work) {
  const from = proxy.requests.length;
  await work();
  return proxy.requests.slice(from).filter(({ text }) => !text.includes('"pk":{"S":"config"}'));
}

export const matching = (requests, pattern) =>
  requests.filter((request) => matches(pattern, request));
