import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect } from 'vitest';
import { region } from './synthesize.ts';

const runtime = join(import.meta.dirname, 'lambda-runtime.mjs');
const maxPayloadBytes = 6 * 1024 * 1024;

/**
 * Runs a function of a template as Lambda does: its bundle alone, with only its own environment, in
 * a process for each call in flight. SLUICE_TEST_NODE names the Node binary to run it on.
 */
export function deployedFunction(fn, { layers, endpoint, clock }) {
  const [file, exported] = fn.Handler.split('.');
  const layer = layers.find(({ id }) => fn.Layers?.includes(id));
  const own = Object.entries(fn.Environment.Variables).map(([name, value]) => [
    name,
    layer ? value.replace('"/opt/', `"${layer.asset}/`) : value,
  ]);
  const env = {
    ...Object.fromEntries(own),
    AWS_REGION: region,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: 'S3RVER',
    AWS_SECRET_ACCESS_KEY: 'S3RVER',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
  const [instances, idle, logs] = [[], [], []];

  function coldStart() {
    const child = fork(runtime, [join(fn.asset, `${file}.cjs`), exported], {
      execPath: process.env.SLUICE_TEST_NODE,
      execArgv: [],
      env,
      silent: true,
    });
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => logs.push(line));
    }
    const crashed = once(child, 'exit').then(() => [{ error: `It exited: ${logs.join('\n')}` }]);
    instances.push(child);
    return { child, crashed };
  }

  return {
    logs,
    async invoke(event) {
      expect(Buffer.byteLength(JSON.stringify(event))).toBeLessThan(maxPayloadBytes);
      const instance = idle.pop() ?? coldStart();
      instance.child.send({ event, timeoutMs: fn.Timeout * 1000, clockAheadMs: clock.aheadMs });
      const [{ result, error, leftRunning }] = await Promise.race([
        once(instance.child, 'message'),
        instance.crashed,
      ]);
      if (error) throw new Error(`${fn.path}: ${error}`);
      idle.push(instance);
      expect(leftRunning, `requests that ${fn.path} left running`).toBe(0);
      expect(Buffer.byteLength(JSON.stringify(result ?? null))).toBeLessThan(maxPayloadBytes);
      return result;
    },
    stop() {
      for (const child of instances) child.kill();
    },
  };
}
