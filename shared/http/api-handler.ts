import middy, { type MiddlewareObj } from '@middy/core';
import type { Caller } from '../core/caller.ts';
import { Problem } from '../core/problem.ts';
import type { Log } from '../core/telemetry.ts';
import type { Endpoint } from './endpoint.ts';
import type { ApiEvent, ApiHandler, ApiResult } from './events.ts';
import { type IdentitySettings, identify } from './identify.ts';
import { problemResult } from './problem-result.ts';

type IdentifiedEvent = ApiEvent & { caller?: Caller };
type Middleware = MiddlewareObj<IdentifiedEvent, ApiResult>;

/** The Lambda handler of a set of endpoints. Lambda, the local gateway and the tests all run it. */
export function apiHandler(
  { log, settings }: { log: Log; settings: IdentitySettings },
  endpoints: Endpoint[],
): ApiHandler {
  const byRoute = new Map(endpoints.map((endpoint) => [endpoint.routeKey, endpoint]));
  return middy<IdentifiedEvent, ApiResult>({ timeoutEarlyInMillis: 500, timeoutEarlyResponse })
    .use(logged(log))
    .use(problemsAsJson())
    .use(identified(settings))
    .handler((event) => {
      const endpoint = byRoute.get(event.routeKey);
      if (!endpoint) throw new Error(`This function does not serve ${event.routeKey}.`);
      return endpoint.handle(event, event.caller);
    });
}

function timeoutEarlyResponse(): never {
  throw new Problem('unavailable', 'The call ran out of time. Send the same request again.');
}

const identified = (settings: IdentitySettings): Middleware => ({
  before({ event }) {
    event.caller = identify(event, settings);
  },
});

const problemsAsJson = (): Middleware => ({
  onError(request) {
    request.response = problemResult(request.error);
  },
});

/** One line for each request. It holds no body, header or query, since those may hold secrets. */
function logged(log: Log): Middleware {
  const write: Middleware['after'] = ({ event, response, error }) => {
    const fields = {
      requestId: event.requestContext.requestId,
      route: event.routeKey,
      params: event.pathParameters,
      user: event.caller?.user,
      status: response?.statusCode,
      durationMs: Date.now() - event.requestContext.timeEpoch,
    };
    if (!error) log.info('request', fields);
    else if (!(error instanceof Problem)) log.error('request failed', { ...fields, error });
    else if (error.status >= 500) log.warn('request failed', { ...fields, error });
    else log.info('request refused', { ...fields, code: error.code });
  };
  return { after: write, onError: write };
}
