import { mapLimited } from '../../core/map-limited.ts';
import { retentionMs } from '../../jobs/job-item.ts';
import { maxShapeLength, type Shape, shapeOf } from '../../masking/shape.ts';
import { storableText } from '../../masking/storable-text.ts';
import type { Platform } from '../../platform/platform.ts';
import type { StoredItem } from '../../platform/table.ts';
import { usagePartitions } from '../partitions.ts';

interface ShapeItem extends StoredItem {
  text: string;
  deleteAt: number;
}

const dayMs = 86_400_000;

/** The text of each shape, by id. */
export class ShapeStore {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** Sees that these texts outlive the queries of the next two days. That is a write a week. */
  async keep(shapes: Shape[]): Promise<void> {
    const { table, clock, settings } = this.#platform;
    const neededUntil = clock.now() + retentionMs(settings) + 2 * dayMs;
    const due = new Map(shapes.map(({ id, text }) => [id, text]));
    for (const { sk, deleteAt } of await this.#items([...due.keys()])) {
      if (deleteAt * 1000 >= neededUntil) due.delete(sk);
    }
    const deleteAt = Math.ceil((neededUntil + 7 * dayMs) / 1000);
    await mapLimited(due, 16, ([id, sent]) => {
      // The sender's word is not taken that it has left nothing in.
      const text = storableText(shapeOf(sent).text, maxShapeLength);
      return table.put<ShapeItem>({ ...shapeKey(id), format: 1, deleteAt, text });
    });
  }

  async texts(ids: string[]): Promise<Map<string, string>> {
    return new Map((await this.#items([...new Set(ids)])).map(({ sk, text }) => [sk, text]));
  }

  #items(ids: string[]): Promise<ShapeItem[]> {
    return this.#platform.table.getMany<ShapeItem>(ids.map(shapeKey));
  }
}

const shapeKey = (id: string) => ({ pk: usagePartitions.shapes, sk: id });
