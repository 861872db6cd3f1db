/** Ends a text that was cut. It goes wherever the text goes, so that whoever shows it can say so. */
export const cutMark = '… [cut short]';

/** A text's first characters, with the mark after them if it had more. */
export function cutText(text: string, maxLength: number): string {
  const kept = text.endsWith(cutMark) ? maxLength + cutMark.length : maxLength;
  return (text.length > kept ? text.slice(0, maxLength) + cutMark : text).toWellFormed();
}

/** Changes a text and keeps its mark, which would otherwise be taken for part of a string that was cut. */
export function keepingMark(text: string, change: (text: string) => string): string {
  return text.endsWith(cutMark) ? change(text.slice(0, -cutMark.length)) + cutMark : change(text);
}

/** A text without its mark. Earlier releases left none, so one of the greatest length counts as cut. */
export function readCut(stored: string | undefined, maxLength: number) {
  const isMarked = stored?.endsWith(cutMark);
  const isCut = isMarked || stored?.length === maxLength;
  return { text: isMarked ? stored?.slice(0, -cutMark.length) : stored, isCut: isCut || undefined };
}
