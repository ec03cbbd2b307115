"""Loaded into each Python process of a quota-watch run. It leads connections to the watched hosts to the run's port,
below every HTTP library, and keeps the process's children watched. variables.ts describes what it reads."""

import os
import sys

RUN = "QUOTA_WATCH_RUN"
carried = {name: value for name, value in os.environ.items() if name.startswith(RUN)}


def rows(env, table):
    return [row.split("\t") for row in env.get(RUN + table, "").split("\n") if row]


def put(env, name, value):
    env.update({name: value}) if value else env.pop(name, None)


def hide_swaps(env):
    unchanged = [swap for swap in rows(env, "_SWAPS") if env.get(swap[0], "") == swap[1]]
    for name, _, own, _, _ in unchanged:
        put(env, name, own)
    if any(env.get(name) or env.get(name.upper()) for name in ("http_proxy", "https_proxy", "all_proxy")):
        for name, _, own, beside_proxy, _ in unchanged:
            put(env, name, beside_proxy or own)


environ = os.environ  # A test may put a stand-in in its place, which no child inherits.
put_directly = {}  # By os.putenv and os.unsetenv, which os.environ does not show.


def inherited():
    return {name: value for name, value in {**environ, **put_directly}.items() if value is not None}


def for_child(given=None):
    env = dict(carried)
    env.update((os.fsdecode(name), os.fsdecode(value)) for name, value in (inherited() if given is None else given).items())
    if env[RUN] != carried[RUN]:
        return given
    for name, ours, separator in rows(env, "_LOADERS"):
        if not env.get(name, "").startswith(ours):
            env[name] = ours + separator + env[name].replace(separator + ours, "") if env.get(name) else ours
    for folder, own_path in rows(env, "_LAUNCHERS"):
        if own_path in env.get("PATH", "") and folder not in env["PATH"]:
            env["PATH"] = folder + ":" + env["PATH"]
    swaps = rows(env, "_SWAPS")
    for swap in swaps:
        if swap[2] and not env.get(swap[0]):
            swap[1:3] = swap[4], ""
    proxies = [swap for swap in swaps if swap[0].lower() in ("https_proxy", "all_proxy")]
    names_proxy = any(env.get(name, "") not in ("", ours, own) for name, ours, own, _, _ in proxies)
    for name, ours, own, beside_proxy, _ in [swap for swap in swaps if not (names_proxy and swap in proxies)]:
        if env.get(name, "") in ("", own, beside_proxy):
            put(env, name, ours)
    env[RUN + "_SWAPS"] = "\n".join("\t".join(swap) for swap in swaps)
    return env


stand_ins = {(host, port): address for host, port, address in rows(carried, "_HOSTS")}
hosts = {address: host for (host, _), address in stand_ins.items()}


def name_of(host):
    name = (host.decode("latin1") if isinstance(host, bytes) else str(host)).lower().rstrip(".")
    return hosts.get(name, name)


def stand_in(host, port):
    return stand_ins.get((name_of(host), str(port)))


def redirected(address, is_ipv6=False):
    if not isinstance(address, tuple) or len(address) < 2:
        return address
    if stand_in(*address[:2]):
        return ("::ffff:127.0.0.1" if is_ipv6 else "127.0.0.1", int(carried[RUN + "_PORT"]))
    return (hosts.get(address[0], address[0]),) + address[1:]


class ModuleFunction:
    """Like a built-in function, it is pickled by its name and never becomes a method."""

    def __init__(self, call):
        self._call = call

    def __call__(*args, **named):
        return args[0]._call(*args[1:], **named)

    def __reduce__(self):
        return self.__name__


def around(owner, name, wrapper):
    """Replaces a function by `wrapper`, which is handed the original first."""
    import functools

    original = getattr(owner, name)
    call = lambda *args, **named: wrapper(original, *args, **named)
    is_built_in = isinstance(owner, type(os)) and isinstance(original, type(len))
    replacement = functools.wraps(original)(ModuleFunction(call) if is_built_in else call)
    if isinstance(owner, type(os)):
        replacement.__module__ = owner.__name__
    setattr(owner, name, replacement)


def patch_sockets(module):
    around(module, "getaddrinfo", lambda f, host, port, *a, **k: f(stand_in(host, port) or host, port, *a, **k))
    around(module, "gethostbyname", lambda f, host: f(stand_in(host, 443) or host))
    for name in ("connect", "connect_ex"):
        around(module.socket, name, lambda f, self, to: f(self, redirected(to, self.family == module.AF_INET6)))


def leads_to_run(sock):
    try:
        return sock.getpeername()[1] == int(carried[RUN + "_PORT"])
    except (AttributeError, IndexError, OSError):
        return False


def patch_trust(module):
    def trusting(wrap, context, *args, **named):
        # A client names no host to TLS if it is an IP address, and an event loop gives TLS no socket.
        name = name_of(named.get("server_hostname", args[-1:] and args[-1]))
        if any(name == host for host, _ in stand_ins) or leads_to_run(args[0] if args else named.get("sock")):
            context.load_verify_locations(cadata=carried[RUN + "_AUTHORITY"])
        return wrap(context, *args, **named)

    for name in ("wrap_socket", "wrap_bio"):
        around(module.SSLContext, name, trusting)


def patch_pyopenssl(module):
    def trusting(set_name, connection, host):
        if any(name_of(host) == name for name, _ in stand_ins):
            from OpenSSL import crypto

            authority = crypto.load_certificate(crypto.FILETYPE_PEM, carried[RUN + "_AUTHORITY"].encode())
            connection.get_context().get_cert_store().add_cert(authority)
        return set_name(connection, host)

    around(module.Connection, "set_tlsext_host_name", trusting)


def patch_proxy_bypass(module):
    """With no proxy variable, macOS and Windows give the system's proxy, which would take the watched calls away."""
    places = {place for host, port in stand_ins for place in (host, host + ":" + port)}
    around(module, "proxy_bypass", lambda f, host, *a, **k: name_of(host) in places or f(host, *a, **k))


def patch_urllib(module):
    def excepting_watched(getproxies):
        proxies = getproxies()
        if not proxies or module.getproxies_environment():
            return proxies
        return dict(proxies, no=",".join(sorted({host for host, _ in stand_ins})))

    patch_proxy_bypass(module)
    around(module, "getproxies", excepting_watched)  # httpx asks nothing else.


def patch_uvloop(module):
    def connect(create, loop, factory, host=None, port=None, **named):
        if named.get("ssl") and host and named.get("server_hostname") is None:
            named["server_hostname"] = host
        return create(loop, factory, *redirected((host, port)), **named)

    around(module.Loop, "create_connection", connect)
    around(module.Loop, "getaddrinfo", lambda f, loop, host, port, **k: f(loop, stand_in(host, port) or host, port, **k))


def patch_windows_loop(module):
    around(module.BaseProactorEventLoop, "sock_connect", lambda f, loop, sock, to: f(loop, sock, redirected(to)))


def patch_aiodns(module):
    def resolve(original, resolver, host, port=0, *args, **named):
        if stand_in(host, port):
            return module.ThreadedResolver().resolve(host, port, *args, **named)
        return original(resolver, host, port, *args, **named)

    around(module.AsyncResolver, "resolve", resolve)


def patch_curl(module):
    """libcurl makes its own connections, so a handle has the run's proxy for as long as it has a watched URL."""
    from contextlib import suppress
    from urllib.parse import urlsplit

    URL, PROXY, PROXYTYPE, CAINFO, NOPROXY, SUPPRESS_CONNECT_HEADERS = 10002, 10004, 101, 10065, 10177, 265
    unset = module.ffi.NULL if hasattr(module, "ffi") else None
    bare = for_child({})
    to_run = {PROXY: bare["HTTPS_PROXY"], PROXYTYPE: 0, CAINFO: bare["CURL_CA_BUNDLE"], NOPROXY: "", SUPPRESS_CONNECT_HEADERS: 1}
    set_option = module.Curl.setopt

    def as_usual():
        no_proxy = environ.get("no_proxy") or environ.get("NO_PROXY", "")
        return {PROXY: unset, NOPROXY: no_proxy, SUPPRESS_CONNECT_HEADERS: 0}

    def is_watched(options):
        try:
            url = urlsplit(os.fsdecode(options[URL]))
            return not options.get(PROXY) and stand_in(url.hostname, url.port or {"http": 80, "https": 443}[url.scheme])
        except (KeyError, TypeError, ValueError):
            return False

    def setting(original, handle, option, *value, **named):
        result = original(handle, option, *value, **named)
        if option == URL or option in to_run:
            before = getattr(handle, "_quota_watch_options", {})
            own = handle._quota_watch_options = {**before, option: value[0] if value else named.get("value", unset)}
            changes = to_run if is_watched(own) else {**as_usual(), **own} if is_watched(before) else {}
            for change in changes.items():
                with suppress(Exception):  # An old libcurl may lack the option.
                    set_option(handle, *change)
        return result

    def reset(original, handle):
        handle._quota_watch_options = {}
        return original(handle)

    # pycurl's own class cannot be changed.
    module.Curl = type("Curl", (module.Curl,), {"__module__": module.__name__})
    around(module.Curl, "reset", reset)
    for name in ("setopt", "setopt_string", "unsetopt"):
        if hasattr(module.Curl, name):
            around(module.Curl, name, setting)


def patch_subprocess(module):
    def start(init, *args, **named):
        is_env_positional = len(args) > 11
        return init(*args, **(named if is_env_positional else dict(named, env=for_child(named.get("env")))))

    around(module.Popen, "__init__", start)


def patch_os(module):
    putenv, unsetenv = module.putenv, module.unsetenv

    def note(original, name, *value):
        original(name, *value)
        put_directly[os.fsdecode(name)] = os.fsdecode(value[0]) if value else None

    def system(original, command):
        own = inherited()
        changed = [item for item in for_child().items() if item not in own.items()]
        try:
            for name, value in changed:
                putenv(name, value)
            return original(command)
        finally:
            for name, _ in changed:
                putenv(name, own[name]) if name in own else unsetenv(name)

    around(module, "putenv", note)
    around(module, "unsetenv", note)
    around(module, "system", system)
    around(module, "execv", lambda _, path, args: module.execve(path, args, inherited()))
    for name in filter(vars(module).get, ("execve", "posix_spawn", "posix_spawnp")):
        around(module, name, lambda f, path, argv, env, **named: f(path, argv, for_child(env), **named))


# Each is patched when the program imports it. Importing them here would slow every start, and gevent must come before ssl.
PATCHES = {
    "os": patch_os,
    "subprocess": patch_subprocess,
    "gevent.subprocess": patch_subprocess,
    "socket": patch_sockets,
    "gevent.socket": patch_sockets,
    "ssl": patch_trust,
    "gevent.ssl": patch_trust,
    "OpenSSL.SSL": patch_pyopenssl,
    "urllib.request": patch_urllib,
    "requests.utils": patch_proxy_bypass,
    "uvloop": patch_uvloop,
    "asyncio.proactor_events": patch_windows_loop,
    "aiohttp.resolver": patch_aiodns,
    "pycurl": patch_curl,
    "curl_cffi.curl": patch_curl,
}


def patch(module):
    try:
        PATCHES[module.__name__](module)
    except Exception:
        pass  # A module of the program's own may have one of these names.


def watch():
    from importlib.machinery import PathFinder

    class Finder:
        def find_spec(self, name, path=None, target=None):
            spec = PathFinder.find_spec(name, path, target) if name in PATCHES else None
            if spec and hasattr(spec.loader, "exec_module"):
                around(spec.loader, "exec_module", lambda load, module: load(module) or patch(module))
            return spec

    sys.meta_path.insert(sys.meta_path.index(PathFinder), Finder())
    for name in filter(sys.modules.get, PATCHES):
        patch(sys.modules[name])
    hide_swaps(os.environ)


try:
    if carried.get(RUN):
        watch()
except Exception:
    pass  # The program must start. It still has the run's proxy.

# The sitecustomize that this one stands in front of runs as it would have.
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
this_module = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
finally:
    sys.modules.setdefault("quota_watch_glue", this_module)
