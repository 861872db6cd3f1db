export type Fields = Record<string, string | undefined>;

/** A form's submit handler. It is given the fields, trimmed, and without those that are empty. */
export function onSubmit(handle: (fields: Fields) => unknown) {
  return (event: SubmitEvent) => {
    event.preventDefault();
    const entries = [...new FormData(event.currentTarget as HTMLFormElement)];
    handle(
      Object.fromEntries(entries.map(([name, text]) => [name, `${text}`.trim() || undefined])),
    );
  };
}
