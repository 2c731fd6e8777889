"""Small real proxies, and a certificate authority, for routing tests.

A proxy knows one name, the reserved HOST, which it takes to mean this machine. It refuses every other.
"""

import datetime
import selectors
import socket
import socketserver
import ssl
import sys
import threading
from base64 import b64encode
from contextlib import suppress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "auth.siwc.test"


class _Proxy(socketserver.TCPServer):
    allow_reuse_address = sys.platform != "win32"  # There, a port can be bound again without it.

    def __init__(self, login=None, *, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self.login = login
        self.port = self.server_address[1]
        #: The (host, port) of every tunnel that was opened.
        self.tunnels = []
        self.connections = 0
        #: Bytes to send in place of the answer to a tunnel request.
        self.refusal = None
        self.silent = False
        #: Accept each connection and close it, as a port forward does while its proxy is down.
        self.hangs_up = False
        self._tls = tls
        self._clients = []
        self._dropped = set()
        #: The dropped connections on which a client has sent something since.
        self.used_after_the_drop = set()
        self._serving = False

    @property
    def url(self):
        return f"{self.scheme}://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.server_close()

    def start(self):
        """Listen, always on the same port."""
        self.server_activate()
        self._serving = True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def drop_silently(self):
        """The connections that are open now carry nothing more, but stay open. New ones work."""
        self._dropped.update(client for client, _ in self._clients)

    def stop(self):
        """Close every connection, and refuse new ones until `start`."""
        if not self._serving:
            return
        self._serving = False
        self.shutdown()
        self.server_close()
        for client, thread in self._clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            if sys.platform == "win32":  # There, only closing wakes a thread that waits on the socket.
                client.close()
            thread.join()
        # Hold the port, so that no other test is given it.
        self.socket = socket.socket()
        self.server_bind()

    @property
    def open_connections(self):
        return sum(thread.is_alive() for _, thread in self._clients)

    def process_request(self, client, address):
        self.connections += 1
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            client = self._tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
        thread = threading.Thread(target=self._serve, args=(client,), daemon=True)
        thread.start()
        self._clients.append((client, thread))

    def _serve(self, client):
        with client, suppress(OSError, EOFError, ValueError):
            if self.hangs_up:
                return
            while self.silent:
                _read(client, 1)
            target = self._negotiate(client)
            if target is None:
                return
            if self.refusal is not None:
                client.sendall(self.refusal)
                return
            if target[0] != HOST:
                client.sendall(self.FORBIDDEN)
                return
            try:
                upstream = socket.create_connection(("127.0.0.1", target[1]))
            except OSError:
                client.sendall(self.UNREACHABLE)
                return
            with upstream:
                upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.tunnels.append(target)
                # One byte at a time, as a slow link may deliver it.
                for byte in self.OPENED:
                    client.sendall(bytes([byte]))
                _relay(client, upstream, lambda: client in self._dropped)
            while client in self._dropped and client.recv(65536):
                self.used_after_the_drop.add(client)


class HttpProxy(_Proxy):
    scheme = "http"
    OPENED = b"HTTP/1.1 200 Connection established\r\n\r\n"
    FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\n\r\n"
    UNREACHABLE = b"HTTP/1.1 502 Bad Gateway\r\n\r\n"

    def _negotiate(self, client):
        head = _read(client, 1)
        if head != b"C":
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            return None
        while not head.endswith(b"\r\n\r\n"):
            head += _read(client, 1)
        if (
            self.login
            and b"Proxy-Authorization: Basic %s\r\n" % b64encode(":".join(self.login).encode()) not in head
        ):
            client.sendall(challenge('Basic realm="test"'))
            return None
        host, _, port = head.split()[1].decode().rpartition(":")
        return host, int(port)


class SocksProxy(_Proxy):
    scheme = "socks5"
    OPENED = b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x00"
    FORBIDDEN = b"\x05\x02\x00\x01" + bytes(6)
    UNREACHABLE = b"\x05\x04\x00\x01" + bytes(6)

    def _negotiate(self, client):
        if _read(client, 1) != b"\x05":
            return None
        method = b"\x02" if self.login else b"\x00"
        if method not in _counted(client):
            client.sendall(b"\x05\xff")
            return None
        client.sendall(b"\x05" + method)
        if self.login:
            _read(client, 1)
            accepted = (_counted(client).decode(), _counted(client).decode()) == self.login
            client.sendall(b"\x01\x00" if accepted else b"\x01\x01")
            if not accepted:
                return None
        if _read(client, 4) != b"\x05\x01\x00\x03":
            return None
        return _counted(client).decode(), int.from_bytes(_read(client, 2))


def challenge(*methods):
    headers = "".join(f"Proxy-Authenticate: {method}\r\n" for method in methods)
    return f"HTTP/1.1 407 Proxy Authentication Required\r\n{headers}\r\n".encode()


def _read(client, count):
    data = b""
    while len(data) < count:
        if not (more := client.recv(count - len(data))):
            raise EOFError
        data += more
    return data


def _counted(client):
    return _read(client, _read(client, 1)[0])


def _relay(one, other, is_dropped):
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, other)
        selector.register(other, selectors.EVENT_READ, one)
        while True:
            for key, _ in selector.select():
                if is_dropped() or not (data := key.fileobj.recv(65536)):
                    return
                key.data.sendall(data)


class Authority:
    """A CA that no system trusts. `path` is its certificate."""

    def __init__(self, folder):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Test CA {x509.random_serial_number()}")
        self.certificate = self._sign(self._name, self._key, x509.BasicConstraints(True, None), days=2)
        self.path = folder / "公司 ca.pem"
        self.path.write_bytes(self.certificate.public_bytes(serialization.Encoding.PEM))

    def server_context(self, host=HOST, *, days=2):
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(_name(host), key, x509.SubjectAlternativeName([x509.DNSName(host)]), days)
        path = self._folder / f"server-{certificate.serial_number}.pem"
        pem = serialization.Encoding.PEM
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        path.write_bytes(private + certificate.public_bytes(pem))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path)
        return context

    def _sign(self, subject, key, extension, days):
        now = datetime.datetime.now(datetime.UTC)
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=10))
            .not_valid_after(now + datetime.timedelta(days=days))
            .add_extension(extension, critical=False)
            .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .sign(self._key, hashes.SHA256())
        )


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
