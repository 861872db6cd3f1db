import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { StartError } from './start-error.ts';

export type Level = ClassicLevel<string, unknown>;

/**
 * The LevelDB folder that holds the embedded table.
 *
 * A failed write, as on a full disk, can leave half a record in LevelDB's log, and the next start
 * would drop what follows it. So after one, nothing succeeds until the folder has been opened again.
 */
export class TableFiles {
  readonly #level: Level;
  #hasFailed = false;
  #reopening: Promise<void> | undefined;

  private constructor(level: Level) {
    this.#level = level;
  }

  /** LevelDB's lock dies with its process, so it tells a live server from a killed one. */
  static async open(dataDir: string): Promise<TableFiles> {
    const level: Level = new ClassicLevel(join(dataDir, 'dynamodb'), { valueEncoding: 'json' });
    await level.open().catch(({ cause }: { cause: NodeJS.ErrnoException }) => {
      throw new StartError(
        cause.code === 'LEVEL_LOCKED'
          ? `Another server uses ${dataDir}. Stop it, or pick another --data-dir.`
          : cause.message,
      );
    });
    return new TableFiles(level);
  }

  async forReading(): Promise<Level> {
    if (this.#hasFailed) {
      this.#reopening ??= this.#reopen().finally(() => {
        this.#reopening = undefined;
      });
      await this.#reopening;
    }
    return this.#level;
  }

  async write(change: (level: Level) => Promise<void>): Promise<void> {
    await change(await this.forReading()).catch((error) => {
      this.#hasFailed ||= error.code === 'LEVEL_IO_ERROR';
      throw error;
    });
    if (this.#hasFailed) throw new Error('A write just before this one failed.');
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#reopening]);
    this.#hasFailed = false;
    await this.#level.close();
  }

  async #reopen(): Promise<void> {
    await this.#level.close();
    await this.#level.open();
    this.#hasFailed = false;
  }
}
