import { useState } from 'preact/hooks';
import { count } from '../format.ts';

const foldedLines = 12;
const foldedLength = 1200;

/** SQL, an error or a plan, with its line breaks. A long one shows its start until it is opened. */
export function LongText(props: {
  text: string;
  /** Whether its end is missing. */
  isCut?: boolean;
  /** A tone, such as `bad`, draws it as a notice. */
  tone?: string;
}) {
  const { text, isCut, tone } = props;
  const [isOpen, setOpen] = useState(false);
  const start = text.slice(0, foldedLength).split('\n', foldedLines).join('\n');
  const isLong = start.length < text.trimEnd().length;
  return (
    <div class={`long-text ${tone ? `notice ${tone}` : ''}`}>
      <pre>{isLong && !isOpen ? `${start}…` : text}</pre>
      {(isLong || isCut) && (
        <p>
          {isLong && (
            <button type="button" class="small" onClick={() => setOpen(!isOpen)}>
              {isOpen ? 'Show less' : 'Show all'}
            </button>
          )}
          {isCut && (
            <small class="muted">
              This text was cut at {count(text.length)} characters. The rest is not here.
            </small>
          )}
        </p>
      )}
    </div>
  );
}
