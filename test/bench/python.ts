import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startRig } from './rig.ts';

const loads = {
  idle: { threads: 1, holdSeconds: 0, countedSeconds: 3 },
  saturated: { threads: 60, holdSeconds: 0.2, countedSeconds: 6 },
  'deep-600': { threads: 600, holdSeconds: 0.2, countedSeconds: 12 },
};

/** The Python client on 20 slots, with a thread for each caller. */
export async function benchPython({ hopMs, full }) {
  const rig = await startRig({ hopMs, config: { queues: { SMALL: { limit: 20 } } } });
  const env = {
    ...process.env,
    PYTHONPATH: 'clients/python',
    SLUICE_URL: rig.url,
    SLUICE_TOKEN: await rig.as('python').token,
  };
  try {
    const figures = {};
    for (const [name, load] of Object.entries(loads).slice(0, full ? undefined : 2)) {
      const args = ['test/bench/python-callers.py', ...Object.values(load)];
      figures[name] = JSON.parse((await promisify(execFile)('python3', args, { env })).stdout);
    }
    return figures;
  } finally {
    rig.stop();
  }
}
