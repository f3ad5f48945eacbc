"""Where each fuzzer starts. The comment at the top of NAME.cc says what its input means."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "cli/fixtures"


def parts(*texts):
    return b"\n====\n".join(text.encode() if isinstance(text, str) else text for text in texts)


def sized(data, size_format="<I"):
    return struct.pack(size_format, len(data)) + data


def frames():
    def frame(kind, stream, payload=b""):
        return struct.pack("<IBQ", len(payload), kind, stream) + payload

    message = struct.pack("<BI", 3, 1) + sized(b"pay") + b"{}"
    hello = frame(1, 0, b"stockade channel 1")
    talk = frame(3, 2, message[:5]) + frame(4, 2, message[5:]) + frame(6, 2) + frame(7, 2)
    yield b"\0" + hello + frame(5, 2, struct.pack("<I", 9)) + frame(4, 4, message) + talk
    yield b"\1" + hello + frame(2, 2) + talk
    yield b"\2" + struct.pack("<II", 9, 2) + b'{"id": 1}[]'
    yield b"\3" + struct.pack("<4I", 3, 1, 3, 2) + b"pay{}"
    yield b"\4\x02\x82maskab\x89\x81maskp\x80\xfe\0\x80mask" + bytes(128) + b"\x88\x80mask"
    yield b"\5\0" + bytes(8) + sized(b"/data/a") + sized(b"/data/b") + bytes(42)
    yield b"\6" + bytes(88)
    yield b"\7" + struct.pack("<HHI", 8, 7, 0) + b"\x12\x04\x08\x01\x10\x02\x20\x3b"


def values():
    def tag(name, value):
        return {"$type": name, "value": value}

    def call(*args, **kwargs):
        return json.dumps({"args": args, "kwargs": kwargs})

    schema = {
        "$defs": {"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}},
        "required": ["amount"],
        "additionalProperties": False,
        "properties": {
            "amount": {"type": ["number", "null"], "minimum": 0, "multipleOf": 0.5},
            "to": {"type": "string", "pattern": "^a", "maxLength": 9, "default": "acct_1"},
            "paths": {"type": "array", "items": {"enum": ["/docs/a"]}, "uniqueItems": True},
            "options": {"anyOf": [{"$ref": "#/$defs/node"}, {"const": 1}, {"format": "date"}]},
        },
    }
    tools = [{"name": "pay", "description": "Send.", "parameters": schema, "returns": schema}]
    yield parts(call(5, paths=["/docs/a"], options={"next": {}}), json.dumps(tools))
    yield call(amount=tag("decimal", "1.5e2"), to="acct_7", paths="all").encode()
    tagged = [tag("int", "-0xff"), tag("float", "nan"), tag("bytes", "AA=="), tag("str", "7aCA")]
    tagged += [tag("set", [1]), tag("dict", [["a", tag("tuple", [])]]), tag("timedelta", [1, 2, 3])]
    tagged += [tag("date", "2026-01-31"), tag("datetime", "2026-01-31T09:05:00+01:00")]
    yield call(0.5, paths=[], options=tagged).encode()


def policy():
    yield from (path.read_bytes() for path in sorted(FIXTURES.glob("*.toml")))
    yield (FIXTURES / "network_v1.toml").read_bytes().replace(b"API_", b"").split(b"[databases")[0]
    yield b'databases.a.url = "postgresql://u:${secret:TOKEN}@[::1]:5/d?sslmode=verify-full"'
    yield b'[mcp.a]\nurl = "https://a.test/mcp"\nheaders = { X-Key = "${secret:TOKEN}" }'
    yield b'[monitor]\nmax_syscall_rate = "5/s"\nbaseline = "kill"\n[docker]\nruntime = "runsc"'
    yield b'environment = { packages = ["pandas[a]>=2,<4"], preload = ["a.b"], image = "a:1" }'
    rules = {"pay": {"arguments": {"to": {"any_of": ["startswith:a", {"contains": "b"}]}}}}
    asked = {"tools": rules, "mounts": [{"guest": "/data"}], "databases": {"sales": {}}}
    asked |= {"limits": {"memory": "64 mb"}, "network": {"allow": ["a.example.org:443"]}}
    yield json.dumps(asked).encode()
    yield 'limits.timeout = "1m30s"\r\n'.encode("utf-16")


def wasi():
    """Each function, after a file has been opened as 4 and its folder as 5."""
    path_open = 31
    for folder in (b"tmp", b"data", b"usr/share/zoneinfo"):
        memory = struct.pack("<II", 100, 20).ljust(16, b"\0") + folder + b"/a/../b"
        size = len(memory) - 16
        create, rights = (0, 2) if folder == b"usr/share/zoneinfo" else (1, 66)
        opening = bytes([path_open, 3, 1, 16, size, create, rights, 0, 0, 8])
        opening += bytes([path_open, 3, 1, 16, size - 7, 2, 2, 0, 0, 8])
        for function in range(45):
            for rest in ([4, 0, 1, 8, 8], [5, 100, 90, 0, 8], [3, 16, size, 3, 16, size - 5]):
                yield parts(memory, opening + bytes([function, *rest]))


def http():
    head = "POST http://api.test/open/a/../b?c=%41 HTTP/1.1\r\nHost: api.test\r\nX_Key: 1\r\n"
    chunks = "Transfer-Encoding: chunked\r\n\r\n2;a=b\r\nhi\r\n0\r\nA: b\r\n\r\n"
    length = "Expect: 100-continue\r\nContent-Length: 2\r\n\r\nhi"
    fetch = json.dumps({"method": "POST", "url": "http://api.test/open/", "headers": [["a", "é"]]})
    ok = "HTTP/1.1 200 OK\r\nX-Echo: canary-token\r\n"
    packed = gzip.compress(b"it is canary-token", mtime=0)
    coded = f"{ok}Content-Encoding: gzip\r\nContent-Length: {len(packed)}\r\n\r\n".encode() + packed
    yield parts(head + chunks + head + length, ok + chunks, fetch)
    yield parts(head + length, b"HTTP/1.1 100 Continue\r\n\r\n" + coded, fetch)
    inside = (
        "GET /open/ HTTP/1.1\r\nHost: api.test\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
    )
    upgraded = "HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\ndown"
    yield parts(f"CONNECT api.test:80 HTTP/1.1\r\n\r\n{inside}\r\nup", upgraded)
    form = '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nhi\r\n--b--\r\n'
    yield parts(form, "", 'multipart/form-data; boundary="b"')


def tls_hello():
    for name in (b"api.test", b"other.test"):
        server_name = b"\0\0" + sized(sized(b"\0" + sized(name, ">H"), ">H"), ">H")
        extensions = b"\0\x2b" + sized(b"\2\3\4", ">H") + server_name
        body = b"\3\3" + bytes(33) + sized(b"\x13\1", ">H") + b"\1\0" + sized(extensions, ">H")
        hello = b"\1\0" + sized(body, ">H")
        for records in ([hello], [hello[:3], hello[3:50], hello[50:]]):
            yield b"".join(b"\x16\3\1" + sized(record, ">H") for record in records)
    yield b"GET / HTTP/1.1\r\nHost: api.test\r\n\r\n"


def dns():
    for name, kind in ((b"\3API\4test\0", 1), (b"\3api\4test\0", 28), (b"\1a\4arpa\0", 12)):
        yield struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + name + struct.pack(">HH", kind, 1)


def postgres():
    def frame(kind, body=b""):
        return kind + struct.pack(">I", len(body) + 4) + body

    def row(*fields):
        return frame(
            b"D", struct.pack(">H", len(fields)) + b"".join(sized(f, ">I") for f in fields)
        )

    ready = frame(b"Z", b"I")
    hello = frame(b"", b"\0\3\0\0user\0u\0application_name\0a\0timezone\0UTC\0\0")
    facts = row(b"path", b"", b"public", b"") + row(b"operator", b"+", b"public", b"f")
    welcome = (
        frame(b"R", bytes(4)) + frame(b"S", b"TimeZone\0UTC\0") + frame(b"K", bytes(8)) + ready
    )
    welcome += ready + row(b"on") + row(b"on") + row(b"UTF8") + ready + facts + ready
    answers = (
        row(b"1") + frame(b"C", b"SELECT 1\0") + ready + frame(b"E", b"C42501\0Mno\0\0") + ready
    )
    simple = frame(b"Q", b"BEGIN; SELECT 1\0") + frame(b"Q", b"DROP TABLE t\0") + frame(b"X")
    extended = frame(b"P", b"s\0SELECT $1\0\0\0") + frame(b"B", b"\0s\0" + bytes(6))
    extended += frame(b"D", b"P\0") + frame(b"E", bytes(5)) + frame(b"C", b"Ss\0") + frame(b"S")
    select = "WITH a AS (SELECT lower(t.b)::int + 1 FROM t ORDER BY 1) SELECT * FROM a -- b"
    yield parts(hello + simple, welcome + answers, select)
    yield parts(hello + extended, welcome + answers, "SET LOCAL timezone = 'UTC'; COPY t TO STDOUT")
    yield parts(frame(b"", b"\4\xd2\x16\x2f") + hello, frame(b"R", b"\0\0\0\5salt") + welcome)
    scram = frame(b"R", b"\0\0\0\x0aSCRAM-SHA-256\0\0") + frame(b"R", b"\0\0\0\x0br=a,s=AA==,i=1")
    yield parts(hello, scram, "BEGIN READ ONLY; SELECT set_config('a', $$b$$, true) /* c */")
    yield frame(b"", b"\4\xd2\x16\x2e" + bytes(8))


def audit_log():
    log = (FIXTURES / "audit_v1.jsonl").read_bytes()
    yield from (log, log[:500], *log.splitlines(keepends=True))
    record = {"version": 1, "seq": 1, "sandbox": "a", "event": "denied", "prev": "0" * 64}
    for kind, target, rule, more in (
        ("network", "api.test:443", "network.allow", {}),
        ("network", "api.test:443", "network.rules[0].paths", {"method": "GET", "path": "/a"}),
        ("network", "api.test:443", "network.max_upload", {"needed": 5}),
        ("database", "sales", "databases.sales.functions", {"function": "f"}),
        ("file", "/data/a", "mounts", {}),
        ("tool", "pay", "tools", {"arguments": {"amount": 5, "to": "a"}}),
    ):
        yield json.dumps(record | {"kind": kind, "target": target, "rule": rule} | more).encode()


def archives():
    def tar(*entries, form=tarfile.GNU_FORMAT):
        with tarfile.open(fileobj=(out := io.BytesIO()), mode="w", format=form) as archive:
            for name, kind, text in entries:
                info = tarfile.TarInfo(name)
                info.type, info.mode = kind, 0o4755
                if kind == tarfile.REGTYPE:
                    info.size = len(text)
                else:
                    info.linkname = text
                archive.addfile(info, io.BytesIO(text.encode()))
        return out.getvalue()[: archive.offset]

    file, link, hard, folder = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE
    lower = tar(
        ("a", folder, ""), ("a/b", file, "hi"), ("l", link, "../beside"), ("h", hard, "a/b")
    )
    upper = tar(("l/c", file, ""), ("a/.wh..wh..opq", file, ""), (".wh.h", file, ""))
    yield parts(lower, upper)
    yield tar(
        ("é/" * 60 + "b", link, "/é" * 60), ("p", tarfile.FIFOTYPE, ""), form=tarfile.PAX_FORMAT
    )
    yield from (gzip.compress(lower, mtime=0), lzma.compress(lower, preset=0), bz2.compress(lower))
    saved = json.dumps([{"Config": "c.json", "Layers": ["l.tar"]}])
    layers = {"diff_ids": ["sha256:" + "0" * 64]}
    config = {"os": "linux", "architecture": "amd64", "rootfs": layers, "config": {"Env": ["A=b"]}}
    yield tar(("manifest.json", file, saved), ("c.json", file, json.dumps(config)))
    index = {"manifests": [{"digest": "sha256:" + "0" * 64, "platform": config}]}
    yield tar(("oci-layout", file, "{}"), ("index.json", file, json.dumps(index)))


def code():
    python = (
        "```py\r\n  try:\r\n    import a.b as c, threading\r\n  except ImportError: pass\r\n```"
    )
    yield python.encode("utf-16")
    yield b"from os import system; os.fork(f'{x!r}' r'''\\''') # a\n__import__('b'); (\\\n)"
    yield b"import a from 'node:net'; require(`fs${/[/]/}`); /* b */ await import('os') // c"


SEEDS = {
    make.__name__: make
    for make in (
        archives,
        audit_log,
        code,
        dns,
        frames,
        http,
        policy,
        postgres,
        tls_hello,
        values,
        wasi,
    )
}
