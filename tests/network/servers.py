"""Servers on the loopback, for guests to reach or to be kept from."""

import base64
import contextlib
import gzip
import hashlib
import io
import json
import os
import select
import socket
import ssl
import subprocess
import tarfile
import threading
import zipfile
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Authority:
    """A company's certificate authority, and a certificate from it for the loopback."""

    def __init__(self, folder):
        self.file = folder / "authority.pem"
        self.certificate, self.key = folder / "server.pem", folder / "server.key"
        (folder / "empty.cnf").write_text("")
        request = "openssl req -config empty.cnf -x509 -days 2 -noenc -newkey ec"
        request += " -pkeyopt ec_paramgen_curve:P-256"
        for arguments in (
            "-subj /CN=company -keyout authority.key -out authority.pem"
            " -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign",
            "-subj /CN=server -keyout server.key -out server.pem"
            " -CA authority.pem -CAkey authority.key -addext extendedKeyUsage=serverAuth"
            " -addext subjectAltName=DNS:localhost,DNS:*.company.test,IP:127.0.0.1",
        ):
            command = f"{request} {arguments}".split()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self):
        request = Request(self.command, self.path, self.headers, self.read_body())
        self.server.requests.append(request)
        status, headers, body = self.server.respond(request)
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_DELETE = do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = answer  # noqa: N815

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Speaks HTTP, or HTTPS if it is given an authority. `requests` has all that it received."""

    request_queue_size = 512
    handler = Handler

    def __init__(self, authority=None):
        super().__init__(("127.0.0.1", 0), self.handler)
        self.requests = []
        self.closing = threading.Event()
        self.context = authority and authority.server_context()
        self.port = self.server_address[1]
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if authority else 'http'}://{self.host}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def server_bind(self):
        # The base class would look the address up.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def finish_request(self, connection, address):
        with contextlib.suppress(OSError):  # Clients that hang up are part of the tests.
            if self.context:
                connection = self.context.wrap_socket(connection, server_side=True)
            with connection:
                super().finish_request(connection, address)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Site(Server):
    """Any path but those below gives "hello"."""

    def __init__(self, authority=None):
        self.meetings = {}
        super().__init__(authority)

    def respond(self, request):
        query = request.query
        match request.path.split("/")[1:]:
            case ["echo"]:
                headers = {name.lower(): value for name, value in request.headers.items()}
                seen = {"method": request.method, "target": request.target, "headers": headers}
                body = json.dumps({**seen, "body": request.body.decode(errors="replace")})
                return 200, [("Content-Type", "application/json")], body.encode()
            case ["mirror"]:
                return 200, [], request.body
            case ["headers"]:
                return 200, parse_qsl(urlsplit(request.target).query), b""
            case ["status", status]:
                return int(status), [], b"" if status == "204" else b"from the server"
            case ["redirect"]:
                return int(query.get("status", 302)), [("Location", query["to"])], b"moved"
            case ["loop"]:
                return 302, [("Location", "/loop")], b""
            case ["bytes", size]:
                return 200, [], bytes(int(size))
            case ["gzip"]:
                return 200, [("Content-Encoding", "gzip")], gzip.compress(b"hello")
            case ["meet", count]:  # Answers once that many requests are waiting.
                self.meetings.setdefault(count, threading.Barrier(int(count))).wait(60)
            case ["stall"]:
                self.closing.wait()
        return 200, [("Content-Type", "text/plain")], b"hello"


def wheel(name, source):
    info = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return data.getvalue()


def tarball(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


class Forge(Site):
    """A site with a package "greeting" under /simple/ and /npm/, and git under /git/."""

    def __init__(self, repositories, authority=None):
        super().__init__(authority)
        self.repositories = repositories
        self.publish(self.url)

    def publish(self, url):
        """`url` is where clients reach this server."""
        package = {"name": "greeting", "version": "1.0.0"}
        packed = tarball({"package.json": json.dumps(package), "index.js": "exports.text = 'hi'"})
        digest = base64.b64encode(hashlib.sha512(packed).digest()).decode()
        download = {"tarball": f"{url}/npm/greeting.tgz", "integrity": f"sha512-{digest}"}
        listing = {
            "name": "greeting",
            "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": {**package, "dist": download}},
        }
        name = "greeting-1.0-py3-none-any.whl"
        self.files = {
            "/simple/greeting/": ("text/html", f'<a href="/files/{name}">{name}</a>'.encode()),
            f"/files/{name}": ("application/zip", wheel("greeting", "text = 'hi'\n")),
            "/npm/greeting": ("application/json", json.dumps(listing).encode()),
            "/npm/greeting.tgz": ("application/gzip", packed),
        }

    def respond(self, request):
        if request.path in self.files:
            kind, body = self.files[request.path]
            return 200, [("Content-Type", kind)], body
        if request.path.startswith("/git/"):
            return self.ask_git(request)
        if request.path.startswith(("/simple/", "/npm/", "/apt/")):
            return 404, [], b""
        return super().respond(request)

    def ask_git(self, request):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path.removeprefix("/git"),
            "QUERY_STRING": urlsplit(request.target).query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=request.body, env=variables)
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers.items(), body


def make_repository(folder):
    """Makes project.git, whose one commit holds a README."""
    work = folder / "work"
    work.mkdir()
    (work / "README").write_text("cloned\n")
    identity = "-c user.name=Test -c user.email=test@company.test"
    for command in (
        "init",
        "add .",
        f"{identity} commit -m First",
        "clone --bare . ../project.git",
    ):
        variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        arguments = ["git", *command.split()]
        subprocess.run(arguments, cwd=work, env=variables, check=True, capture_output=True)


class ProxyHandler(Handler):
    def answer(self):
        tunnel = self.command == "CONNECT"
        self.server.requests.append(Request(self.command, self.path, self.headers, b""))
        self.close_connection = True
        url = urlsplit(f"//{self.path}" if tunnel else self.path)
        if url.netloc not in self.server.routes:
            return self.send_error(502)
        with socket.create_connection(("127.0.0.1", self.server.routes[url.netloc])) as server:
            if tunnel:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                del self.headers["Proxy-Authorization"]
                self.headers["Connection"] = "close"
                fields = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
                head = f"{self.command} {url.path}?{url.query} HTTP/1.1\r\n{fields}\r\n"
                server.sendall(head.encode() + self.read_body())
            other = {server: self.connection, self.connection: server}
            while True:
                source = select.select([*other], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return None
                other[source].sendall(data)

    do_CONNECT = do_GET = do_POST = answer  # noqa: N815


class Proxy(Server):
    """A company's proxy. It looks nothing up: `routes` gives a loopback port for each host."""

    handler = ProxyHandler

    def __init__(self):
        self.routes = {}
        super().__init__()
