import { Agent, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { signToken } from '../../infra/local/tokens.ts';

const agent = new Agent({ keepAlive: true, maxFreeSockets: 4096 });

/**
 * Calls the API over plain HTTP as one user, or as a stranger if `identity` is undefined.
 * A body that is a string or bytes is sent as it is. A reply is `{ status, headers, body, text }`.
 */
export function httpCaller(url, identity, onReply = (_call) => {}) {
  const token = identity && signToken(identity.secret, identity);

  async function send(method, path, body, extraHeaders = {}) {
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const headers = {
      ...(token && { authorization: `Bearer ${await token}` }),
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(body instanceof Uint8Array && { 'content-type': 'application/octet-stream' }),
      ...extraHeaders,
    };
    const response = await new Promise((resolve, reject) => {
      request(url, { method, path, headers, agent }, resolve)
        .on('error', reject)
        .end(isRaw ? body : JSON.stringify(body));
    });
    const text = (await buffer(response)).toString();
    const reply = {
      status: response.statusCode,
      headers: response.headers,
      text,
      body: json(text),
    };
    onReply({ method, path, ...reply });
    return reply;
  }

  return {
    token,
    send,
    get: (path, headers) => send('GET', path, undefined, headers),
    post: (path, body, headers) => send('POST', path, body, headers),
    put: (path, body, headers) => send('PUT', path, body, headers),
    delete: (path) => send('DELETE', path),
  };
}

/** `undefined` for what `JSON.parse` cannot read, such as a profile with a bare NaN. */
function json(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
