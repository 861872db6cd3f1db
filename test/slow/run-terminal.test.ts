import { describe, expect, it } from 'vitest';
import { cliBesideServer } from '../cli/support.ts';
import { patiently } from '../sdk/support.ts';

/** An interactive bash on a real terminal, which util-linux's `script` provides. */
async function atPrompt() {
  const cli = await cliBesideServer({ queues: { etl: { limit: 1, direct: true } } });
  const { child, output } = cli.shell("exec script -qec 'bash --norc -i' /dev/null");
  const sees = (text) => expect.poll(() => output.stdout, patiently).toMatch(text);
  const type = (text) => child.stdin.write(text);
  type('set -b; run="$sluice run --queue etl"\n');
  return { ...cli, output, sees, type };
}

describe.runIf(process.platform === 'linux')('sluice run at a terminal', () => {
  it("ends a script's loop at Ctrl-C", async () => {
    const { type, sees, output } = await atPrompt();
    const loop = `for n in 1 2; do $0 -- sh -c "echo job-$n; exec sleep 600"; done`;
    type(`PS1='status-$? '; bash -c '${loop}' "$run"\n`);
    await sees('job-1');
    type('\x03');
    await sees(/status-130|job-2/);
    expect(output.stdout).not.toContain('job-2');
  });

  it('gives a command one SIGINT for one Ctrl-C', async () => {
    const { type, sees } = await atPrompt();
    const count = `let n = 0; process.on("SIGINT", () => n++ || setTimeout(() => { console.log("got", n); process.exit(); }, 1000)); console.log("up", 1); setInterval(() => {}, 1000)`;
    type(`$run -- ${process.execPath} -e '${count}'\n`);
    await sees(/up \S*1/);
    type('\x03');
    await sees(/got \S*1/);
  });

  it('reads no input in the background, and reads it after fg', async () => {
    const { type, sees } = await atPrompt();
    type(`$run -- sh -c 'read -r line; echo "read-$line"' &\n`);
    await sees('Stopped');
    type('fg\nhello\n');
    await sees('read-hello');
  });

  it('lets a command ask for a password', async () => {
    const { type, sees } = await atPrompt();
    type(
      `$run -- sh -c 'echo "ask-$((1))" >/dev/tty; read -r line </dev/tty; echo "read-$line"'\n`,
    );
    await sees('ask-1');
    type('secret\n');
    await sees('read-secret');
  });

  it("stops a suspended command's children too, when its lease runs out", async () => {
    const { type, sees } = await atPrompt();
    const inner = `trap \\"echo bye-\\$((1)); exit\\" TERM; echo up-\\$((1)); while :; do sleep 1; done`;
    type(`$run --ttl 5 -- sh -c 'sh -c "${inner}"; true'\n`);
    await sees('up-1');
    type('\x1a');
    await sees('bye-1');
    type('fg; echo "status-$?"\n');
    await sees('status-76');
  });
});
