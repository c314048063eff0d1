/** When the element that has the focus is removed, the nearest part around it that can take the focus does. */
export function keepFocus(root: Element): void {
  let path: HTMLElement[] = [];
  root.addEventListener('focusin', (event) => {
    path = event.composedPath().filter((target) => target instanceof HTMLElement);
  });
  new MutationObserver(() => {
    if (path[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const around = path.find((element) => element.isConnected && element.hasAttribute('tabindex'));
    (around ?? root.querySelector('main'))?.focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}
