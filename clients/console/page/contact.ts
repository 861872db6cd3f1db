/**
 * Whether the API answers. A read that takes long may be large, or its server may be suspended. So
 * no read is cut short: whenever all is quiet, the page makes a call that is always quick.
 */

import { useEffect, useState } from 'preact/hooks';
import { delay, now, unlessAborted } from '../../sdk/timing.ts';
import { sendCall } from './send-call.ts';

const quietMs = 2500;
const answerWithinMs = 4000;

const answers = new EventTarget();
let lastAnswer = { at: now(), date: new Date() };
let isLost = false;

export interface LostContact {
  error: unknown;
  lastAnswerAt: string;
}

export function noteAnswer(): void {
  lastAnswer = { at: now(), date: new Date() };
  if (isLost) answers.dispatchEvent(new Event('regained'));
  isLost = false;
}

/** Watches the API, and says why and since when it does not answer. Only the frame calls it. */
export function useLostContact(): LostContact | undefined {
  const [lost, setLost] = useState<LostContact>();
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    answers.addEventListener('regained', () => setLost(undefined), { signal });
    async function watch() {
      for (;;) {
        await delay(isLost ? quietMs / 2 : lastAnswer.at + quietMs - now(), signal);
        await untilVisible(signal);
        const before = lastAnswer;
        if (!isLost && now() - before.at < quietMs) continue;
        await sendCall('whoami', {}, { signal, withinMs: answerWithinMs }).then(
          noteAnswer,
          (error) => {
            if (lastAnswer !== before) return;
            isLost = true;
            setLost({ error, lastAnswerAt: before.date.toISOString() });
          },
        );
      }
    }
    // It fails only when it is stopped.
    watch().catch(() => {});
    return () => stop.abort();
  }, []);
  return lost;
}

/** Waits for `ms`, or until an API that was silent answers again. */
export function rest(ms: number, signal: AbortSignal): Promise<unknown> {
  return unlessAborted(signal, (resolve) => {
    const timer = setTimeout(resolve, ms);
    answers.addEventListener('regained', resolve);
    return () => {
      clearTimeout(timer);
      answers.removeEventListener('regained', resolve);
    };
  });
}

export async function untilVisible(signal: AbortSignal): Promise<void> {
  if (!document.hidden) return;
  await new Promise((resolve) => {
    document.addEventListener('visibilitychange', resolve, { once: true, signal });
  });
}
