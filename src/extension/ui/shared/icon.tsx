const RING = "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8";

/** Each level of trouble has a shape of its own, so that colour never carries it alone. */
const PATHS = {
  ok: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  warning: "M8 2l6.5 11.5h-13zM8 6.6v3M8 11.6v.01",
  throttled: `${RING}M8 4.8V8l2.2 1.4`,
  blocked: `${RING}M3.7 3.7l8.6 8.6`,
  info: `${RING}M8 7.5V11M8 5.1v.01`,
  next: "M6 3.5L10.5 8 6 12.5",
  plus: "M8 3v10M3 8h10",
  back: "M10 3.5L5.5 8l4.5 4.5",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
