import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type ServerResponse,
  request as send,
} from 'node:http';
import { createRequire } from 'node:module';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { Problem } from '../../shared/core/problem.ts';
import { problemResult } from '../../shared/http/problem-result.ts';
import { sendResult } from './gateway.ts';
import { listenOnLoopback } from './listen.ts';
import { type ApiOptions, type ApiSetup, localApi } from './local-api.ts';

/** Profiles, logs and bundles, which all lie below a job, engines' events, and the console's outline of a profile. */
const profilePaths = /^\/v1\/(?:jobs\/[^/?]+|events)\/|^\/console\/calls\/getOutline\b/;

/**
 * A second process, which answers the requests that read or write profiles.
 *
 * A large profile takes seconds to parse, and a gigabyte. Here it delays no renewal, and if memory
 * runs out only this process ends. It is started by the first request that finds it missing.
 */
export class ProfileProcess {
  readonly #program: URL;
  #setup: ApiSetup;
  #running: { child: ChildProcess; url: Promise<string> } | undefined;

  constructor(program: URL, setup: ApiSetup) {
    this.#program = program;
    this.#setup = setup;
  }

  /** Answers a request if it is about a profile, and says whether it was. */
  serve(request: IncomingMessage, response: ServerResponse): boolean {
    if (!profilePaths.test(request.url ?? '')) return false;
    this.#forward(request, response).catch(() => {
      request.resume();
      if (!response.headersSent) sendResult(response, problemResult(hasEnded()));
    });
    return true;
  }

  async stop(): Promise<void> {
    const child = this.#running?.child;
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.#running ??= this.#start();
    const url = await this.#running.url;
    if (response.destroyed) return;
    const { method, url: path, headers } = request;
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      const forwarded = send(url, { method, path, headers }, resolve).on('error', reject);
      response.once('close', () => forwarded.destroy());
      request.pipe(forwarded);
    });
    await pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers));
  }

  #start() {
    const child = fork(this.#program, { execArgv: loaderOf(this.#program) });
    const url = new Promise<string>((resolve, reject) => {
      const onEnd = () => {
        if (this.#running?.child !== child) return;
        this.#running = undefined;
        this.#setup = { ...this.#setup, buildsLostAt: Date.now() };
        reject(hasEnded());
      };
      child.once('message', (message) => resolve(String(message)));
      child.once('exit', onEnd).on('error', onEnd);
    });
    if (child.connected) child.send(this.#setup);
    return { child, url };
  }
}

/** The second process's side. It is sent its setup, answers with its URL, and ends with its parent. */
export async function serveProfiles(site: ApiOptions['site']): Promise<void> {
  if (!process.connected) return;
  process.once('disconnect', () => process.exit());
  const [setup] = await once(process, 'message');
  const { serve } = await localApi(setup as ApiSetup, { site });
  process.send?.(await listenOnLoopback(createServer(serve), 0));
}

function loaderOf(program: URL): string[] {
  if (!program.pathname.endsWith('.ts')) return [];
  return ['--import', pathToFileURL(createRequire(program).resolve('tsx')).href];
}

function hasEnded(): Problem {
  const cause = 'The process that handles profiles has ended, perhaps for lack of memory.';
  return new Problem('unavailable', `${cause} Send the same request again.`);
}
