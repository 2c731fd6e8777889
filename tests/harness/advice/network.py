"""Errors of the route to the service."""

import socket
from functools import partial

from tests.harness.advice.user import case
from tests.support.proxies import HttpProxy, challenge

ANOTHER_ROUTE = "another route"
SET_PROXY = "Set the proxy's host and port"

PROXY_ANSWERS = {
    "PROXY_FORBIDDEN": (ANOTHER_ROUTE, HttpProxy.FORBIDDEN),
    "PROXY_TUNNEL_FAILED": (ANOTHER_ROUTE, HttpProxy.UNREACHABLE),
    "TLS_FAILED": (ANOTHER_ROUTE, HttpProxy.OPENED),
    "PROXY_AUTH_UNSUPPORTED": ("Run a local relay", challenge("NTLM")),
}
#: The advice, HTTPS_PROXY, and KDE's file of proxy settings.
SYSTEM_SETTINGS = {
    "PROXY_INVALID": ("enter a proxy", "http://:x", ""),
    "PROXY_UNSUPPORTED": ("Enter an HTTP or SOCKS5 proxy", "socks4://127.0.0.1:1", ""),
    "PROXY_PAC_UNSUPPORTED": (SET_PROXY, "", "[Proxy Settings]\nProxyType=2\n"),
    "PROXY_SETTING_UNREADABLE": (SET_PROXY, "", "#" * (2 << 20)),
}
#: The bridge's resolver, on a network where only the proxy reaches the service.
RESOLVER = """
import socket, time
def getaddrinfo(host, port, *rest, real=socket.getaddrinfo, **options):
    if host in ("127.0.0.1", b"127.0.0.1"):
        return real(host, port, *rest, **options)
    {}
socket.getaddrinfo = getaddrinfo
from siwc_desktop.core.network import trace
trace.STEP_SECONDS = 1
"""


def proxy_answers(answer, user):
    user.change(user.proxy, refusal=answer)
    user.drop_connections()
    yield
    user.choose_another_route()


def system_setting(variable, kde, user):
    (user.folder / "kioslaverc").write_text(kde)
    names = ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    variables = {name: "" for each in names for name in (each, each.lower())}
    variables |= {"https_proxy": variable, "XDG_CURRENT_DESKTOP": "KDE", "XDG_CONFIG_HOME": str(user.folder)}
    user.restart_bridge(f"os.environ.update({variables!r})")
    user.siwc("network", "set", "system", "--no-test")
    yield
    user.choose_another_route()


def going_direct(user, answer):
    user.restart_bridge(RESOLVER.format(answer))
    user.siwc("network", "set", "direct", "--no-test")
    yield
    user.choose_another_route()


for code, (advice, answer) in PROXY_ANSWERS.items():
    case(code, advice)(partial(proxy_answers, answer))
for code, (advice, *setting) in SYSTEM_SETTINGS.items():
    case(code, advice)(partial(system_setting, *setting))


@case("DNS_FAILED", "set a proxy")
def no_such_name(user):
    yield from going_direct(user, "raise socket.gaierror(socket.EAI_NONAME, 'No such name')")


@case("CONNECTION_FAILED", "set a proxy")
def nothing_listens(user):
    closed = user.enter_context(socket.socket())
    closed.bind(("127.0.0.2", user.service.port))
    yield from going_direct(user, "return real('127.0.0.2', port, *rest, **options)")


@case("CONNECTION_TIMEOUT", "set a proxy")
def silent_route(user):
    yield from going_direct(user, "time.sleep(2); return []")


@case("PROXY_PROTOCOL", "its type")
def wrong_type(user):
    user.siwc("network", "set", user.proxy.url.replace("http", "socks5"), "--no-test")
    yield
    user.siwc("network", "set", user.proxy.url)


@case("PROXY_UNREACHABLE", "Start the proxy")
def stopped_proxy(user):
    user.proxy.stop()
    yield
    user.proxy.start()


def enter_login(user, password, *options):
    user.siwc("network", "set", user.proxy.url, "--user", "me", "--password-stdin", *options, stdin=password)


@case("PROXY_AUTH_REQUIRED", "the user name and the password")
def proxy_wants_a_login(user):
    user.change(user.proxy, login=("me", "right"))
    user.drop_connections()
    yield
    enter_login(user, "right")


@case("PROXY_AUTH_FAILED", "Enter them again")
def wrong_login(user):
    user.change(user.proxy, login=("me", "right"))
    enter_login(user, "wrong", "--no-test")
    yield
    enter_login(user, "right")


def add_ca_file(user):
    user.siwc("network", "set", "--ca-file", str(user.world.authority.path))


@case("CERTIFICATE_UNTRUSTED", "add its CA file")
def unknown_authority(user):
    user.siwc("network", "set", "--no-ca-file", "--no-test")
    yield
    add_ca_file(user)


def spoiled_ca_file(spoil, user):
    copy = user.world.authority.path.with_name("copy.pem")
    copy.write_bytes(user.world.authority.path.read_bytes())
    user.siwc("network", "set", "--ca-file", str(copy))
    spoil(copy)
    user.restart_bridge()
    yield
    add_ca_file(user)


case("CA_FILE_MISSING", "another CA file")(partial(spoiled_ca_file, lambda path: path.unlink()))
case("CA_FILE_INVALID", "another CA file")(partial(spoiled_ca_file, lambda path: path.write_text("No.")))


def other_certificate(options, user):
    other = user.world.authority.server_context(**options)
    user.change(user.service._tls, sni_callback=lambda connection, *_: setattr(connection, "context", other))
    user.drop_connections()
    yield
    user.service._tls.sni_callback = None


case("CERTIFICATE_MISMATCH", "login page")(partial(other_certificate, {"host": "login.siwc.test"}))
case("CERTIFICATE_EXPIRED", "date and time")(partial(other_certificate, {"days": -1}))
