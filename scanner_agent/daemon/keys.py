"""CURVE keys: the daemon's own, and those that it allows over tcp."""

import os

import zmq
from zmq.utils import z85

from scanner_agent.domain.errors import AgentError
from scanner_agent.store import state_keys
from scanner_agent.store.files import durably
from scanner_agent.store.store import Store

ZAP = "inproc://zeromq.zap.01"
_KEY_LENGTH = 40


def server_keys(store: Store) -> tuple[bytes, bytes]:
    """The daemon's public and secret key. They are made at first use, in a file that only it can read."""
    path = store.folder / "server.key"
    if not path.exists():
        with durably(path) as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(zmq.curve_keypair()[1])
    secret = path.read_bytes().strip()
    if len(secret) != _KEY_LENGTH or not set(secret) <= set(z85.Z85CHARS):
        remedy = "Delete it, start again, and give each other PC a new key file with `keys add`."
        raise AgentError("storage", f"{path} is damaged. {remedy}")
    return zmq.curve_public(secret), secret


def _allowed(store: Store) -> dict[str, str]:
    return store.get_state(state_keys.ALLOWED_KEYS) or {}


def is_allowed(store: Store, key: str) -> bool:
    return key in _allowed(store).values()


def authorise(store: Store, name: str, key: str | None) -> None:
    allowed = _allowed(store)
    if key is not None:
        allowed[name] = key
    elif allowed.pop(name, None) is None:
        raise AgentError("not-found", f"No key is named {name!r}. Valid: {', '.join(allowed) or 'none yet'}.")
    store.set_state(state_keys.ALLOWED_KEYS, allowed)


def answer_handshake(store: Store, zap: zmq.Socket[bytes]) -> None:
    """Allow or refuse a new tcp peer by its key (ZAP, RFC 27). The key becomes its messages' User-Id."""
    version, sequence, _, _, _, mechanism, *credentials = zap.recv_multipart()
    key = z85.encode(credentials[0]) if mechanism == b"CURVE" else b""
    status = b"200" if is_allowed(store, key.decode()) else b"400"
    zap.send_multipart([version, sequence, status, b"", key, b""])
