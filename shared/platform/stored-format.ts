import { Problem } from '../core/problem.ts';
import type { Log } from '../core/telemetry.ts';
import { all, type Expression, expr } from './expression.ts';

/** The newest `format` of item that this release can read, or write to. See docs/upgrading.md. */
const newestFormat = 1;

/** An item that a later release has written, in a layout that this one does not know. */
class NewerFormat extends Problem {
  constructor(
    readonly partition: string,
    readonly format: number,
  ) {
    super(
      'newer-format',
      `A later release of Sluice stored ${partition} in format ${format}, and this one reads up to format ${newestFormat}. Nothing in it was changed. Finish deploying that release.`,
    );
  }
}

/** The refusal of an item, if it is of a newer format. An index's entries have no format. */
export function refusalOf({ pk, format = 0 }: { pk: string; format?: number }) {
  return format > newestFormat ? new NewerFormat(pk, format) : undefined;
}

const isNotNewer = expr`NOT #format > ${newestFormat}`;

/** A write's condition, made to fail on an item of a newer format as well. */
export function andNotNewer(when: Expression | undefined): Expression {
  return when ? all(when, isNotNewer) : isNotNewer;
}

/** Told of each item that a read of many leaves out. Without one, such an item fails the read. */
export type OnNewer = (refusal: NewerFormat) => void;

/** It serves as `OnNewer`, and in a `catch`, where it throws any other error again. */
export type PassOver = (error: unknown) => undefined;

/** For cleanup, which logs an item of a newer format and goes on with the others. */
export function passOverNewer(log: Log): PassOver {
  return (error) => {
    if (!(error instanceof NewerFormat)) throw error;
    const { partition, format } = error;
    log.warn('an item of a newer format was passed over', { partition, format });
  };
}
