/** Sends one request and reads the whole reply. It never retries, and takes no credential to another host. */
export type Transport = (request: HttpRequest, signal: AbortSignal) => Promise<HttpReply>;

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer>;
}

export interface HttpReply {
  status: number;
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  text: string;
}

/** A transport over any `fetch`: a browser's, or one that goes through a proxy. */
export function fetchTransport(send: typeof fetch = fetch): Transport {
  return async ({ url, ...request }, signal) => {
    let response = await send(url, { ...request, signal, redirect: 'manual' });
    // A browser hides where a redirect leads. When it follows one, it drops a bearer token, but
    // would pass on the headers of an AWS signature.
    if (response.type === 'opaqueredirect' && !request.headers['x-amz-date']) {
      response = await send(url, { ...request, signal });
    }
    const headers: HttpReply['headers'] = {};
    response.headers.forEach((value, name) => {
      headers[name] = value;
    });
    return { status: response.status, headers, text: await response.text() };
  };
}
