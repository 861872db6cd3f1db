import { httpCaller } from '../support/http-caller.ts';

/** Makes a call as the page does once this link has signed it in. */
export function callsAt(link) {
  const { origin, hash } = new URL(link);
  const own = { origin, authorization: `Bearer ${hash.replace('#key=', '')}` };
  return (name, input = {}, headers = {}) =>
    httpCaller(origin, undefined).post(`/console/calls/${name}`, input, { ...own, ...headers });
}
