/**
 * The command of a stock engine. Like Trino, it opens its port and answers 200 well before it is ready.
 * It knows nothing of Sluice, shows its environment, and dies of `/crash`.
 */
export const standIn = [
  process.execPath,
  '-e',
  `let starting = true;
  require('node:http').createServer(({ url }, response) => {
    if (url === '/crash') {
      console.log('connecting with password=hunter2hunter2\\nOOM killed');
      process.exit(137);
    }
    response.end(JSON.stringify({ starting, pid: process.pid, env: process.env }));
  }).listen(process.argv[1], '127.0.0.1', () => setTimeout(() => {
    starting = false;
    require('node:fs').writeFileSync('ready-' + process.env.PORT, '');
  }, 300));`,
  '{port}',
];

export const standInLauncher = (cwd) => ({
  command: standIn,
  cwd,
  endpoint: 'http://127.0.0.1:{port}',
  ready: { url: 'http://127.0.0.1:{port}/info', contains: '"starting":false' },
});
