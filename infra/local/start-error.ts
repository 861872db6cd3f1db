/** A reason that the server cannot start, which the user can mend. Its message is one line. */
export class StartError extends Error {}
