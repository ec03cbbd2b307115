/** The longest gap that desktops take for a double click by default. */
const DOUBLE_CLICK_MS = 500;
const SAME_PLACE_PX = 8;

function ignoreSecondClick(first: MouseEvent): void {
  const isByPointer = ({ detail }: MouseEvent) => detail > 0;
  if (!isByPointer(first)) return;
  function swallow(next: MouseEvent): void {
    const distance = Math.hypot(next.clientX - first.clientX, next.clientY - first.clientY);
    const isSoon = next.timeStamp - first.timeStamp <= DOUBLE_CLICK_MS;
    const isRepeat = isByPointer(next) && distance <= SAME_PLACE_PX && (isSoon || next.detail > 1);
    if (!isRepeat) return void removeEventListener("click", swallow, true);
    next.preventDefault();
    next.stopImmediatePropagation();
  }
  addEventListener("click", swallow, true);
}

/** What a button does can move another control under the pointer. The rest of a double click must not press that one. */
export const oneClick = (act: () => unknown) => (click: MouseEvent) => {
  ignoreSecondClick(click);
  act();
};
