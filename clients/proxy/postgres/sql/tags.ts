/** The tags in texts that hold `sluice.tags=a,b`: a statement's comments, or a login's options. */
export function tagsIn(texts: string[]): string[] | undefined {
  const tags = texts.flatMap((text) => setting.exec(text)?.[1]?.split(/ ?, ?/) ?? []);
  return tags.length > 0 ? tags.filter(Boolean) : undefined;
}

const setting = /sluice\.tags ?= ?['"]?((?:[^\s,'"*]|, ?){1,8192})/;
