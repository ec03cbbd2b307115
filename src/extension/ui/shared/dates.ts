/** Made on first use and kept: making a formatter costs far more than using one. With `lastAt` it gives a range. */
function formatter(options: Intl.DateTimeFormatOptions) {
  let format: Intl.DateTimeFormat | undefined;
  return (at: number, lastAt?: number) => {
    format ??= new Intl.DateTimeFormat(undefined, options);
    return lastAt === undefined ? format.format(at) : format.formatRange(at, lastAt);
  };
}

const DATE = { day: "numeric", month: "short" } as const;
const TIME = { hour: "numeric", minute: "2-digit" } as const;

export const formatDate = formatter(DATE);
export const formatWeekday = formatter({ weekday: "short", ...DATE });
export const formatTime = formatter(TIME);
export const formatDateTime = formatter({ ...DATE, ...TIME });
export const formatSecond = formatter({ ...DATE, ...TIME, second: "2-digit" });
