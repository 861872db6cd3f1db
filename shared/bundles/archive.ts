import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { ZipFile } from 'yazl';

interface ArchivedFile {
  name: string;
  sizeBytes: number;
  sha256: string;
}

/** On a profile, under half the time of the usual level 6, for a file a third larger. */
const compressionLevel = 1;

/** A zip file that is read as it is written, one entry at a time. */
export class Archive {
  readonly files: ArchivedFile[] = [];
  readonly #zip = new ZipFile();
  readonly #mtime: Date;
  sizeBytes = 0;

  constructor(now: number) {
    this.#mtime = new Date(now);
  }

  /** Runs `fill`, which adds the entries. The stream fails if that does. */
  stream(fill: () => Promise<void>): Readable {
    const output = this.#zip.outputStream as Readable;
    fill().then(
      () => this.#zip.end(),
      (error: Error) => output.destroy(error),
    );
    return Readable.from(this.#counted(output), { objectMode: false });
  }

  /** Returns once the content has all been taken, so that the caller can let go of it. */
  async add(name: string, content: Iterable<Buffer>): Promise<void> {
    const checksum = createHash('sha256');
    let sizeBytes = 0;
    const source = Readable.from(measured());
    this.#zip.addReadStream(source, name, { mtime: this.#mtime, compressionLevel });
    await once(source, 'end');
    this.files.push({ name, sizeBytes, sha256: checksum.digest('hex') });

    function* measured() {
      for (const chunk of content) {
        checksum.update(chunk);
        sizeBytes += chunk.length;
        yield chunk;
      }
    }
  }

  async *#counted(output: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of output) {
      this.sizeBytes += chunk.length;
      yield chunk;
    }
  }
}
