/** The connection was lost before the database answered a call that changes something. */
export class OutcomeUnknownError extends Error {
  override readonly name: string = 'OutcomeUnknownError';

  constructor(cause: unknown) {
    super(
      'The connection to the database was lost before it answered, so it is unknown whether the change was made. It was made whole or not at all. An enqueue with a uniqueKey is safe to repeat.',
      { cause },
    );
  }
}
