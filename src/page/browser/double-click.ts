const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 6;

/** Drops the second half of a double click, which would land on whatever the first has put under the pointer. */
export function ignoreSecondClick(first: MouseEvent): void {
  // A click made by a key has no second half.
  if (first.detail === 0) return;
  function drop(second: MouseEvent): void {
    const distance = Math.hypot(second.clientX - first.clientX, second.clientY - first.clientY);
    // A mouse counts its clicks. Taps have to be timed.
    const isSoon = second.detail > 1 || second.timeStamp - first.timeStamp <= DOUBLE_CLICK_MS;
    if (!isSoon || distance > DOUBLE_CLICK_PIXELS) return;
    second.preventDefault();
    second.stopPropagation();
    ignoreSecondClick(second);
  }
  addEventListener('click', drop, { capture: true, once: true });
}
