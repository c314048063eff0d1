import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';

const SECONDS = 30;

/** Starts again after every read. It goes by the clock, because a background tab gets few ticks. */
export function Countdown({ isLoading, onZero }: { isLoading: boolean; onZero: () => void }): VNode {
  const [left, setLeft] = useState(SECONDS);
  const latest = useRef(onZero);
  latest.current = onZero;
  useEffect(() => {
    setLeft(SECONDS);
    if (isLoading) return;
    const endsAt = performance.now() + SECONDS * 1000;
    const timer = setInterval(() => {
      const seconds = Math.round((endsAt - performance.now()) / 1000);
      if (seconds > 0) setLeft(seconds);
      else latest.current();
    }, 1000);
    return () => clearInterval(timer);
  }, [isLoading]);
  return (
    <span class="countdown" role="timer">
      Next in {left}s
    </span>
  );
}
