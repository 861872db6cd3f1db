/** A user's text as a job's record keeps it. */
export function storableText(text: string, maxLength: number): string {
  return text.slice(0, maxLength).toWellFormed();
}
