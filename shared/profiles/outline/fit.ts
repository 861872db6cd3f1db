/**
 * The first items that fit in so many bytes of Lambda's reply, where their JSON is itself a JSON
 * string.
 */
export function firstThatFit<Item>(
  items: Item[],
  maxBytes: number,
  sent: (item: Item) => object,
): Item[] {
  let bytes = 0;
  const end = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(JSON.stringify(sent(item))));
    return bytes > maxBytes;
  });
  return end < 0 ? items : items.slice(0, end);
}

export function withEllipsis(text: string | undefined, length: number): string | undefined {
  return text && text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

/** A time to the microsecond, since further digits would only take room. */
export const trimmed = (ms: number): number => Math.round(ms * 1000) / 1000;
