import type * as z from 'zod';
import { Problem } from './problem.ts';

const maxIssuesShown = 10;
const maxIssueLength = 300;

/** Parses input from outside, or refuses it with the path and the cause of each fault. */
export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const faults = result.error.issues.flatMap(describe).slice(0, maxIssuesShown);
  throw new Problem('invalid-request', faults.map((f) => f.slice(0, maxIssueLength)).join('; '));
}

function describe(issue: z.core.$ZodIssue): string[] {
  const at = (path: PropertyKey[], cause: string) =>
    path.length === 0 ? cause : `${path.map(String).join('.')}: ${cause}`;
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => at([...issue.path, key], 'unknown field'));
  }
  const causes = issue.code === 'invalid_key' ? issue.issues : [issue];
  return causes.map((cause) => at(issue.path, cause.message));
}
