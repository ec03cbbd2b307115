/** All that the command does differently from one operating system to another. */
interface System {
  /** Otherwise a signal comes only from the console, which tells all of its processes. */
  hasSignals: boolean;
  /** How a job comes to ignore a hang-up. macOS's nohup fails outside a login session, and Debian's shell drops variables with unusual names. */
  hangUpShield?: "nohup" | "shell";
  /** The variables that are taken away from the system's own programs, its shell among them. */
  droppedByShell?: RegExp;
  /** The shells that hand a program its environment whole, the best first. With `-p`, bash reads no start-up file. */
  launcherShells: string[];
  /** `HTTPS_PROXY` and `https_proxy` are one variable. */
  ignoresCaseOfVariables?: true;
  /** Its browsers obey the proxy variables. */
  browsersTakeProxy?: true;
  /** Its own curl takes certificates from no variable, only from its settings. */
  curlNeedsSettings?: true;
  /** Its console garbles UTF-8 that is written straight to a descriptor. */
  consoleNeedsStream?: true;
  /** Where other processes' environments can be read. */
  environmentsIn?: "/proc" | "ps";
  /** Where its named pipes are, which stand in for sockets in a folder. */
  pipeNamespace?: string;
}

const OTHER_UNIX: System = {
  hasSignals: true,
  hangUpShield: "nohup",
  launcherShells: ["/bin/bash -p", "/bin/sh"],
};

const SYSTEMS: Partial<Record<NodeJS.Platform, System>> = {
  linux: { ...OTHER_UNIX, browsersTakeProxy: true, environmentsIn: "/proc" },
  darwin: {
    ...OTHER_UNIX,
    hangUpShield: "shell",
    droppedByShell: /^DYLD_\w+$/,
    launcherShells: ["/opt/homebrew/bin/bash -p", "/usr/local/bin/bash -p"],
    environmentsIn: "ps",
  },
  win32: {
    hasSignals: false,
    launcherShells: [],
    ignoresCaseOfVariables: true,
    curlNeedsSettings: true,
    consoleNeedsStream: true,
    pipeNamespace: "\\\\.\\pipe\\",
  },
};

export const SYSTEM = SYSTEMS[process.platform] ?? OTHER_UNIX;
