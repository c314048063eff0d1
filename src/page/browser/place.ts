import type { Depths } from '../data/paging.js';

// Keeps the reader's place while rows come and go above it, and brings it back after Back or a reload. Not every browser
// anchors its scrolling, so the style sheet turns that off and this does it for all of them.

const SAVE_AFTER_MS = 250;

/** What a history entry remembers. It holds no job's text, since the history outlives a sign-in. */
interface Place {
  depths?: Depths;
  scroll?: { y: number; anchorId: string | undefined; anchorTop: number };
}

/** An element in view, and its distance from the top of the document. */
interface Anchor {
  element: Element;
  top: number;
}

let anchors: Anchor[] = [];
let lastScrollY = 0;
let depths: Depths = {};

const topOf = (element: Element): number => element.getBoundingClientRect().top;

function isInView(element: Element): boolean {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** The rows in view of a list whose start has been scrolled past, or else the first section in view. */
function noteAnchors(): void {
  const section = [...document.querySelectorAll('main > section')].find(isInView);
  const list = section?.querySelector('tbody');
  const rows = list && topOf(list) < 0 ? [...list.rows].filter(isInView) : [];
  const elements = rows.length > 0 ? rows : section && scrollY > 0 ? [section] : [];
  anchors = elements.map((element) => ({ element, top: topOf(element) + scrollY }));
  lastScrollY = scrollY;
}

/** Goes by the median, so that a row that has moved elsewhere does not take the view with it. */
function followAnchors(): void {
  const shifts = anchors
    .filter(({ element }) => element.isConnected)
    .map(({ element, top }) => topOf(element) + scrollY - top)
    .sort((a, b) => a - b);
  const shift = shifts[Math.floor(shifts.length / 2)] ?? 0;
  // When the document gets shorter than the place, the browser has scrolled up already.
  const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
  if (Math.abs(shift) >= 1) scrollTo(0, (isAtEnd ? Math.max(scrollY, lastScrollY) : scrollY) + shift);
  noteAnchors();
}

function savedPlace(): Place {
  return history.state ?? {};
}

function savePlace(): void {
  // While a screen is being read, the place to come back to may not be there yet.
  if (!document.querySelector('main[data-ready=true]')) return;
  noteAnchors();
  const anchor = anchors[0]?.element;
  const scroll = { y: scrollY, anchorId: anchor?.id, anchorTop: anchor ? topOf(anchor) : 0 };
  history.replaceState({ depths, scroll } satisfies Place, '');
}

/** How far the lists were loaded when this history entry was left. */
export function savedDepths(): Depths {
  return savedPlace().depths ?? {};
}

export function saveDepths(loaded: Depths): void {
  depths = loaded;
  history.replaceState({ ...savedPlace(), depths }, '');
}

/** Scrolls to where this history entry was left, or to the section that its address names. */
export function restorePlace(): void {
  const { scroll } = savedPlace();
  const anchor = document.getElementById(scroll?.anchorId ?? '');
  if (scroll) scrollTo(0, anchor ? topOf(anchor) + scrollY - scroll.anchorTop : scroll.y);
  else document.getElementById(location.hash.slice(1))?.scrollIntoView();
  noteAnchors();
}

export function keepPlace(root: Element): void {
  history.scrollRestoration = 'manual';
  new MutationObserver(followAnchors).observe(root, { childList: true, subtree: true });
  let timer = 0;
  addEventListener('scroll', () => {
    noteAnchors();
    clearTimeout(timer);
    timer = setTimeout(savePlace, SAVE_AFTER_MS);
  });
  addEventListener('resize', noteAnchors);
  // A link may lead away before the timer has run.
  addEventListener('click', ({ target }) => target instanceof Element && target.closest('a') && savePlace(), {
    capture: true,
  });
}
