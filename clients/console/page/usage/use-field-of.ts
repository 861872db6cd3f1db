import { useLayoutEffect, useRef } from 'preact/hooks';

/** The ref of a field that is set only when `text` changes, so a poll leaves what is typed alone. */
export function useFieldOf(text: string) {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (field.current && field.current.value !== text) field.current.value = text;
  }, [text]);
  return field;
}
