/** All output passes through here, since text from the server must not steer a terminal. */

const controls = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** One line, in which each control character is written as its escape. */
export function printable(text: string): string {
  return text.replace(/[\t\r\n]/g, ' ').replace(controls, escaped);
}

export function print(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line).trimEnd()}\n`).join(''));
}

/** JSON or YAML. Their control characters are all in quotes, so escaping keeps the meaning. */
export function printableDocument(text: string): string {
  return text.replace(/[^\P{Cc}\t\r\n]/gu, escaped);
}

export function printDocument(text: string): void {
  process.stdout.write(`${printableDocument(text.trimEnd())}\n`);
}

/** Prints a result: as JSON for a script, or as `describe` words it for a person. */
export function show<T>(options: { json?: boolean }, result: T, describe: (result: T) => string[]) {
  if (options.json) printDocument(JSON.stringify(result, null, 2));
  else print(describe(result));
}

/** A remark on standard error, which leaves standard output to results. */
export function note(message: string): void {
  process.stderr.write(`sluice: ${printable(message)}\n`);
}

/** A remark that is rewritten in place on a terminal. A log gets a line every 10 s at most. */
export class StatusLine {
  #shown: string | undefined;
  #shownAt = Number.NEGATIVE_INFINITY;

  update(message: string): void {
    const { isTTY, columns } = process.stderr;
    const now = performance.now();
    if (message === this.#shown || (!isTTY && now - this.#shownAt < 10_000)) return;
    [this.#shown, this.#shownAt] = [message, now];
    const fitted = printable(`sluice: ${message}`).slice(0, (columns || 80) - 1);
    if (isTTY) process.stderr.write(`\r\x1b[K${fitted}`);
    else note(message);
  }

  clear(): void {
    if (process.stderr.isTTY && this.#shown !== undefined) process.stderr.write('\r\x1b[K');
    this.#shown = undefined;
  }
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
