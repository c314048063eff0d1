/** A retry was refused, because `confirm` returned false or another job holds the dead job's unique key. */
export class RetryRefusedError extends Error {
  override readonly name: string = 'RetryRefusedError';
  /** The job that holds the key. Null if it was `confirm` that refused. */
  readonly holderJobId: string | null;

  constructor(message: string, holderJobId: string | null = null) {
    super(message);
    this.holderJobId = holderJobId;
  }
}
