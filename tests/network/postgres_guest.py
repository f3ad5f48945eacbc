"""What the database tests' guests share. It is sent along with each of them."""

import os
import socket
import struct

import psycopg


def url():
    return os.environ["DATABASE_URL_SALES"]


def connect(**options):
    return psycopg.connect(url(), **options)


def attempt(connection, sql, **options):
    """The first value, or the SQLSTATE and message of the error."""
    try:
        cursor = connection.execute(sql, **options)
        row = cursor.fetchone() if cursor.description else None
        return row[0] if row else None
    except psycopg.Error as error:
        return f"{error.sqlstate} {error.diag.message_primary or error}"


def frame(kind, body=b""):
    return kind + struct.pack("!I", len(body) + 4) + body


def first_frame(code, body=b""):
    return frame(b"", struct.pack("!I", code) + body)


class Wire:
    """A client that sends whatever bytes it is given."""

    def __init__(self, start=True):
        given = psycopg.conninfo.conninfo_to_dict(url())
        self.socket = socket.create_connection((given["host"], int(given.get("port", 5432))))
        self.file = self.socket.makefile("rb")
        if start:
            self.say(first_frame(3 << 16, b"user\0guest\0\0"))

    def say(self, data):
        """The kinds of the replies, up to ReadyForQuery with its state, or to the end."""
        self.socket.sendall(data)
        kinds, self.bodies = "", {}
        while head := self.file.read(5):
            kind = head[:1].decode()
            self.bodies[kind] = self.file.read(struct.unpack("!I", head[1:])[0] - 4)
            kinds += kind
            if kind == "Z":
                return kinds + self.bodies[kind].decode()
        return kinds
