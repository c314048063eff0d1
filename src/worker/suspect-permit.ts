/** The token of the claim that has the permit. */
let holder: string | undefined;

/**
 * The right to run a suspect: a job that has been rescued twice in a row, and may be what kills its process. A process
 * has one such permit, so if the job does that again, it takes no other suspect with it.
 */
export const suspectPermit = {
  tryTake(token: string): boolean {
    holder ??= token;
    return holder === token;
  },

  release(token: string): void {
    if (holder === token) holder = undefined;
  },
};
