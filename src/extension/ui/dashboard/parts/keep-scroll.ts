interface Place {
  top: number;
  pageHeight: number;
}

/** Each link that is followed leaves the place with the address that it leaves, for the browser's Back. */
export function keepScrollPlaces(): void {
  history.scrollRestoration = "manual";
  const note = () => history.replaceState({ top: scrollY, pageHeight: document.body.scrollHeight } satisfies Place, "");
  addEventListener("click", note, true);
}

/** The page is given its old height at once, since what filled it has yet to be read. */
export function restoreScrollPlace(): void {
  const { top, pageHeight }: Place = history.state ?? { top: 0, pageHeight: 0 };
  document.documentElement.style.minHeight = `${pageHeight}px`;
  scrollTo(0, top);
}
