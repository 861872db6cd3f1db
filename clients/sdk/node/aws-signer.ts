import { messageOf, SluiceError } from '../errors.ts';
import type { HttpRequest } from '../transport.ts';

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export interface AwsOptions {
  /** Default: the region in an `execute-api` URL, or else `AWS_REGION`. */
  region?: string;
  /** Default: the standard AWS credential chain. */
  credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
}

type Sign = (request: HttpRequest, date: Date) => Promise<HttpRequest>;

/** Signs requests for API Gateway. It loads nothing until the first request. */
export function awsSigner(url: URL, options: AwsOptions): Sign | undefined {
  // A local server takes only tokens, and says so. Looking for credentials would hide that.
  if (url.protocol !== 'https:' && !options.credentials) return undefined;
  let loaded: Promise<Sign> | undefined;
  return async (request, date) => {
    loaded ??= load(url, options);
    return (await loaded)(request, date);
  };
}

async function load(url: URL, options: AwsOptions): Promise<Sign> {
  const region =
    options.region ??
    /\.execute-api\.([\w-]+)\./.exec(url.hostname)?.[1] ??
    (process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION);
  if (!region) {
    const detail = `${url.host} names no AWS region to sign for. Set AWS_REGION, or give a token.`;
    throw new SluiceError('no-credentials', detail);
  }
  const { AwsV4Signer } = await import('aws4fetch');
  const source =
    options.credentials ?? (await import('@aws-sdk/credential-provider-node')).defaultProvider();
  const cache = new Map<string, ArrayBuffer>();

  return async (request, date) => {
    const credentials = typeof source === 'function' ? await source().catch(noCredentials) : source;
    const datetime = date.toISOString().replace(/[:-]|\.\d+/g, '');
    const signer = new AwsV4Signer({
      ...request,
      ...credentials,
      region,
      service,
      cache,
      datetime,
    });
    const signed = await signer.sign();
    return { ...request, headers: Object.fromEntries(signed.headers) };
  };
}

const service = 'execute-api';

function noCredentials(cause: unknown): never {
  const detail = `No AWS credentials: ${messageOf(cause)}. Sign in to AWS, or set SLUICE_TOKEN.`;
  throw new SluiceError('no-credentials', detail, { cause });
}
