"""A database for the tests, and a relay that can cut a connection."""

import select
import socket
import threading
import uuid
from contextlib import suppress
from urllib.parse import quote, urlsplit

PASSWORD = "s3cr@t/pw"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Database:
    """It sorts text as a dictionary does. `address` is for a role that can only read."""

    def __init__(self, superuser):
        from adbc_driver_postgresql import dbapi

        self.name = name = f"truelift_{uuid.uuid4().hex[:8]}"
        server = urlsplit(superuser)
        self._admin = dbapi.connect(superuser, autocommit=True)
        self._execute(
            self._admin,
            f"CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'",
            f"REVOKE TEMPORARY ON DATABASE {name} FROM PUBLIC",
            f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data",
            f"ALTER ROLE {name} SET default_transaction_read_only = on",
            f"ALTER ROLE {name} SET TimeZone = 'Asia/Kolkata'",
        )
        self.owner = dbapi.connect(server._replace(path=f"/{name}").geturl(), autocommit=True)
        self.port = server.port
        self.address = (
            f"postgresql://{name}:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{name}"
        )

    def address_through(self, relay):
        return self.address.replace(f":{self.port}/", f":{relay.port}/")

    def load(self, name, table):
        with self.owner.cursor() as cursor:
            cursor.adbc_ingest(name, table)
        self.execute(f"ANALYZE {name}")

    def execute(self, *statements):
        self._execute(self.owner, *statements)

    def close(self):
        self.owner.close()
        self._execute(self._admin, f"DROP DATABASE {self.name} (FORCE)", f"DROP ROLE {self.name}")
        self._admin.close()

    @staticmethod
    def _execute(connection, *statements):
        with connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)


class Relay:
    """Passes one connection on to a port of this machine, and counts what comes back."""

    def __init__(self, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.received, self._limit = self._listener.getsockname()[1], 0, float("inf")
        threading.Thread(target=self._serve, args=[port], daemon=True).start()

    def cut_after(self, size):
        """Drop the connection once the server has sent this many more bytes."""
        self._limit = self.received + size

    def _serve(self, port):
        with self._listener:
            while self.received <= self._limit:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", port))
                with client, server, suppress(OSError):
                    self._pass(client, server)

    def _pass(self, client, server):
        while True:
            for end in select.select([client, server], [], [])[0]:
                data = end.recv(4096)
                self.received += len(data) * (end is server)
                if not data or self.received > self._limit:
                    return
                (client if end is server else server).sendall(data)
