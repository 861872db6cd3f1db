/** Lambda's reply holds 6 MB. The body goes in it as a JSON string, which may double its size. */
export const maxReplyBytes = 2_500_000;

export const jsonBytes = (value: object): number => Buffer.byteLength(JSON.stringify(value));

/** A page of a listing. It is full at its limit, or sooner if its items fill a reply. */
export class ReplyPage<Item extends object> {
  readonly items: Item[] = [];
  #bytes = 0;

  constructor(readonly limit: number) {}

  get isFull(): boolean {
    return this.items.length >= this.limit || this.#bytes >= maxReplyBytes;
  }

  add(item: Item): void {
    this.items.push(item);
    this.#bytes += jsonBytes(item);
  }
}
