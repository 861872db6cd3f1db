import { RE2JS } from 're2js';

/** A regular expression that must match the whole of a text. RE2 takes time linear in that text. */
export interface Pattern {
  pattern: string;
}

/** By identity, so that a compiled pattern is freed with the configuration that holds it. */
const programs = new WeakMap<Pattern, RE2JS>();

/** Throws if the pattern is not valid. */
export function compiled(pattern: Pattern): RE2JS {
  let program = programs.get(pattern);
  if (!program) {
    // With `(?s)` a dot matches a line break too, so no text gets past a rule that rejects `bad.*`.
    program = RE2JS.compile(`(?s)${pattern.pattern}`);
    programs.set(pattern, program);
  }
  return program;
}

/** A name matches only itself. To a pattern, a text that is missing is an empty one. */
export function matches(wanted: string | Pattern, text: string | undefined): boolean {
  if (typeof wanted === 'string') return wanted === text;
  // `testExact` is no quicker on short texts, and may keep 8 MB of states for each pattern.
  return compiled(wanted)
    .matcher(text ?? '')
    .matches();
}
