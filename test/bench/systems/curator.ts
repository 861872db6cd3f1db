import { EventEmitter, once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { isInstalled, scratchFolder, startListener, startProgram, stopAll } from '../processes.ts';
import { startRelay } from '../rig.ts';

const jars = [
  ...['zookeeper', 'zookeeper-jute', 'guava', 'slf4j-api', 'slf4j-nop'],
  ...['curator-client', 'curator-framework', 'curator-recipes'],
].map((name) => `/usr/share/java/${name}.jar`);
const classPath = ['-cp', jars.join(delimiter)];

/** Curator's `InterProcessSemaphoreV2` on one ZooKeeper server. */
export const curator = {
  toInstall: () =>
    isInstalled('javac') && jars.every(existsSync)
      ? undefined
      : 'zookeeper libcurator-recipes-java default-jdk-headless',
  async start({ hopMs }) {
    const folder = scratchFolder();
    const store = await startZooKeeper(folder.path);
    const relay = await startRelay(store.url, hopMs);
    const driver = await startDriver(new URL(relay.url).host);
    let queries = 0;
    return {
      async withSlot({ queue }, work) {
        const id = String(queries++);
        await driver.ask(id, 'take', queue.name, queue.limit);
        await work();
        await driver.ask(id, 'give');
      },
      pids: { store: [store.pid], callers: [process.pid, driver.pid], relays: [relay.pid] },
      stop: () => stopAll(folder, store, relay, driver),
    };
  },
};

/** It does not sync to disk, since the other stores do not either. */
function startZooKeeper(dataDir) {
  return startListener('java', (clientPort) => {
    const settings = {
      dataDir,
      clientPort,
      clientPortAddress: '127.0.0.1',
      forceSync: 'no',
      'admin.enableServer': false,
    };
    const file = join(dataDir, 'zoo.cfg');
    writeFileSync(
      file,
      Object.entries(settings)
        .map((setting) => setting.join('='))
        .join('\n'),
    );
    return [...classPath, 'org.apache.zookeeper.server.ZooKeeperServerMain', file];
  });
}

async function startDriver(address) {
  const source = fileURLToPath(new URL('CuratorDriver.java', import.meta.url));
  const program = startProgram(
    'java',
    [...classPath, source, address],
    ['pipe', 'pipe', 'inherit'],
  );
  const { stdin, stdout } = program.child;
  const answers = new EventEmitter().setMaxListeners(0);
  createInterface(stdout).on('line', (line) => answers.emit(...line.split(' ')));
  // A write fails only once the program has ended, which `ended` reports.
  stdin.on('error', () => {});

  async function answerTo(id) {
    const [answer] = await Promise.race([once(answers, id), program.ended]);
    if (answer !== 'ok') throw new Error(answer);
  }
  await answerTo('start');
  return {
    ...program,
    ask(id, ...words) {
      stdin.write(`${id} ${words.join(' ')}\n`);
      return answerTo(id);
    },
  };
}
