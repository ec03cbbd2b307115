/**
 * A control that removes itself, such as Delete or a filter's chip, would drop the keyboard's focus to the top of the page.
 * It goes to the nearest heading or region that is left instead.
 */
export function keepFocusInPage(): void {
  /** The focused element, and then all that held it. */
  let path: HTMLElement[] = [];
  addEventListener("focusin", (event) => {
    path = event.composedPath().filter((target) => target instanceof HTMLElement);
  });

  new MutationObserver(() => {
    const [focused, ...holders] = path;
    if (!focused || focused.isConnected || document.activeElement !== document.body) return;
    path = [];
    const region = holders.find((holder) => holder.isConnected && holder.matches("section, main"));
    const target = region?.hasAttribute("tabindex") ? region : region?.querySelector<HTMLElement>("h1, h2, h3");
    if (target && !target.hasAttribute("tabindex")) target.tabIndex = -1;
    target?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
