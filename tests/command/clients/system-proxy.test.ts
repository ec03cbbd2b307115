import { dirname } from "node:path";
import { expect, test } from "vitest";
import { PYTHON, program, SCOUT_SEARCH, startProxy, useOwnNetwork } from "./own-network";

const world = useOwnNetwork();

/** Each is a `sitecustomize` under which Python's own code for that system finds a proxy in the system's settings. */
const SYSTEMS = {
  macOS: (url) => `import sys, types
sys.modules["_scproxy"] = types.SimpleNamespace(
    _get_proxies=lambda: {"https": "${url}"}, _get_proxy_settings=lambda: {"exclude_simple": False})
sys.platform = "darwin"
import urllib.request
sys.platform = "linux"`,
  Windows: (url) => `import os, sys, types, http.client, tempfile, urllib3
values = {"ProxyEnable": 1, "ProxyServer": "https=${url}", "ProxyOverride": "intranet"}
sys.modules["winreg"] = types.SimpleNamespace(
    HKEY_CURRENT_USER=0, OpenKey=lambda *_: types.SimpleNamespace(Close=int), QueryValueEx=lambda _, name: [values[name]])
os.name = "nt"
import urllib.request
os.name = "posix"
sys.platform = "win32"
import requests.utils
sys.platform = "linux"`,
};

test.each(Object.keys(SYSTEMS).flatMap((system) => ["requests", "urllib", "httpx"].map((name) => [name, system])))(
  "%s with the system's proxy of %s is capped, and its other calls go by that proxy",
  async (client, system) => {
    const [account, proxy] = [world.sandbox.scout.createAccount(), await startProxy("http")];
    const PYTHONPATH = dirname(world.file("system/sitecustomize.py", SYSTEMS[system](proxy.url)));
    const urls = [SCOUT_SEARCH, SCOUT_SEARCH, "https://trusted.test/page"];
    const { lines, stderr } = await world.run([PYTHON, program("client.py"), client, account.key, ...urls], {
      options: ["--max-credits", "1"],
      env: { PYTHONPATH },
    });
    expect([lines, proxy.hosts], stderr).toEqual([["200", "402", "203"], ["trusted.test"]]);
  },
);
