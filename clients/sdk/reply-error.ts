import { type ErrorCode, SluiceError, UnavailableError } from './errors.ts';
import type { HttpReply } from './transport.ts';

/** API Gateway and proxies refuse a request by themselves, with no code. */
const gatewayRefusals: Record<number, [ErrorCode, advice: string]> = {
  401: ['unauthenticated', 'Check the token.'],
  403: ['forbidden', 'Check the credentials, and that they may call execute-api:Invoke.'],
  404: ['not-found', "Check that the URL is Sluice's."],
  413: ['too-large', 'Send less.'],
  429: ['throttled', 'Send fewer requests.'],
};

/** The error that a refusal stands for. */
export function replyError({ status, text }: Omit<HttpReply, 'headers'>): SluiceError {
  const problem = fieldsOf(text);
  const [gatewayCode, advice] =
    gatewayRefusals[status] ??
    (status >= 500 ? ['unavailable', 'Try again.'] : ['invalid-request', 'Check the URL.']);
  const code = (problem.code as ErrorCode | undefined) ?? gatewayCode;
  const said = problem.message ? ` (${problem.message})` : '';
  const message = problem.detail ?? `The server answered ${status}${said}. ${advice}`;
  const isPassing = status >= 500 || code === 'throttled';
  return new (isPassing ? UnavailableError : SluiceError)(code, message, { status });
}

function fieldsOf(text: string): { code?: string; detail?: string; message?: string } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
