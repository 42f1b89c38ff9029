"""A connection from an address, with its password kept out of every error."""

import os
import re
from typing import Any
from urllib.parse import unquote

from adbc_driver_postgresql import dbapi

from truelift.engines.faults import one_line
from truelift.errors import EngineError, InputError

CONNECT_SECONDS = 15
_ADDRESS = re.compile(r"\w+://(?:[^@/:]*(?::(?P<password>[^@/]*))?@)?[^@?]*(?P<options>\?[^@]*)?")
_PASSWORD_OPTION = re.compile(r"[?&](?:ssl)?password=([^&]*)")
# libpq's other complaints are about the address itself, and quote parts of it.
_ABOUT_THE_SERVER = re.compile(r"(connection to server|could not translate host name).*", re.S)
_MALFORMED = (
    "The PostgreSQL address is malformed. Write it as postgresql://user:password@host:5432/database"
    ", with special characters percent-encoded (@ is %40, / is %2F, % is %25), or leave the "
    "password to PGPASSWORD or ~/.pgpass."
)


def open_connection(address: str) -> Any:
    # With a stray @ or /, libpq would take part of the password for the host.
    if not (parts := _ADDRESS.fullmatch(address)):
        raise InputError(_MALFORMED)
    options = parts["options"] or ""
    if "connect_timeout=" not in options and "PGCONNECT_TIMEOUT" not in os.environ:
        address = (
            f"{address.rstrip('?&')}{'&' if options[1:] else '?'}connect_timeout={CONNECT_SECONDS}"
        )
    try:
        return dbapi.connect(address, autocommit=True)
    except (dbapi.Error, UnicodeError) as error:
        complaint = _ABOUT_THE_SERVER.search(str(error))
    # Raised outside the handler, so that the driver's own error is not chained to it.
    if complaint is None:
        raise InputError(_MALFORMED)
    reason = complaint[0]
    for password in filter(None, [parts["password"], *_PASSWORD_OPTION.findall(options)]):
        reason = reason.replace(password, "***").replace(unquote(password), "***")
    raise EngineError(f"Could not connect to PostgreSQL: {one_line(reason)}")
