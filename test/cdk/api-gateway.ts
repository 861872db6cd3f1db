import { randomUUID } from 'node:crypto';
import { account, allows, region } from './synthesize.ts';

/** A session of an IAM role, as an HTTP API presents it. */
export const session = (roleName, sessionName = 'session', inAccount = account) =>
  iamCaller(`arn:aws:sts::${inAccount}:assumed-role/${roleName}/${sessionName}`, roleName);

export const iamCaller = (userArn, roleName = undefined) => ({
  roleName,
  headers: { authorization: 'AWS4-HMAC-SHA256 Credential=ASIAEXAMPLE' },
  authorizer: {
    iam: {
      accessKey: 'ASIAEXAMPLE',
      accountId: userArn.split(':')[4],
      callerId: 'AROAEXAMPLE:session',
      cognitoIdentity: null,
      principalOrgId: null,
      userArn,
      userId: 'AROAEXAMPLE:session',
    },
  },
});

/** A token that an HTTP API has verified. It passes every claim on as text. */
export function bearer(claims) {
  const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const text = (value) => (Array.isArray(value) ? `[${value.join(' ')}]` : String(value));
  const flat = Object.entries(claims).map(([name, value]) => [name, text(value)]);
  return {
    headers: { authorization: `Bearer ${part({ alg: 'RS256' })}.${part(claims)}.c2lnbmF0dXJl` },
    authorizer: { jwt: { claims: Object.fromEntries(flat), scopes: null } },
  };
}

/**
 * A caller of a template's API, with the methods of `httpCaller`. It finds each route and function
 * in the template, and a role that the template gives a policy is held to that policy.
 */
export function apiCaller(template, invoke, identity) {
  const [api] = template.all('Api');
  const policy = template.permissionsOf(identity?.roleName);

  async function send(method, url, body, headers = {}) {
    const [path, query = ''] = url.split('?');
    const { route, pathParameters } = findRoute(template, method, path);
    const needs = { AWS_IAM: 'iam', JWT: 'jwt' }[route.AuthorizationType];
    if (needs && !identity?.authorizer[needs]) return { status: 401, isFromGateway: true };
    const resource = `arn:aws:execute-api:${region}:${account}:${api.id}/$default/${method}${path}`;
    const isAllowed = policy.some((each) =>
      allows(each, { action: 'execute-api:Invoke', resource }),
    );
    if (needs && policy.length > 0 && !isAllowed) return { status: 403, isFromGateway: true };

    const integration = template
      .all('Integration')
      .find(({ id }) => route.Target === `integrations/${id}`);
    const isBytes = body instanceof Uint8Array;
    const result = await invoke(integration.IntegrationUri, {
      version: integration.PayloadFormatVersion,
      routeKey: route.RouteKey,
      rawPath: path,
      rawQueryString: query,
      headers: { ...identity?.headers, ...headers },
      queryStringParameters: query ? Object.fromEntries(new URLSearchParams(query)) : undefined,
      pathParameters,
      body: isBytes ? Buffer.from(body).toString('base64') : JSON.stringify(body),
      isBase64Encoded: isBytes,
      requestContext: {
        requestId: randomUUID(),
        timeEpoch: Date.now(),
        authorizer: needs && identity.authorizer,
      },
    });
    const { statusCode: status, body: text } = result;
    return { status, headers: result.headers, text, body: JSON.parse(text) };
  }

  return {
    send,
    get: (path) => send('GET', path),
    post: (path, body) => send('POST', path, body),
    put: (path, body, headers) => send('PUT', path, body, headers),
    delete: (path) => send('DELETE', path),
  };
}

function findRoute(template, method, path) {
  const variables = ({ RouteKey }) => RouteKey.split('{').length;
  for (const route of template.all('Route').sort((a, b) => variables(a) - variables(b))) {
    const pattern = new RegExp(`^${route.RouteKey.replaceAll(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`);
    const match = pattern.exec(`${method} ${path}`);
    if (match) return { route, pathParameters: match.groups && { ...match.groups } };
  }
  throw new Error(`The template has no route for ${method} ${path}.`);
}
