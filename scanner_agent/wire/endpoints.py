"""Where a daemon listens: two sockets in its state folder, or two tcp ports under CURVE."""

import os
import socket
from pathlib import Path
from typing import Literal

import msgspec
import zmq

from scanner_agent.domain.errors import AgentError

Channel = Literal["requests", "events"]
SYSTEM_STATE = Path("/var/lib/scanner-agent")
DATABASE = "station.sqlite"


def default_state() -> Path:
    """The installed service's folder if there is one, or else the user's own."""
    if named := os.environ.get("SCANNER_AGENT_STATE"):
        return Path(named)
    if SYSTEM_STATE.exists():
        return SYSTEM_STATE
    import platformdirs

    return platformdirs.user_data_path("scanner-agent")


def tcp_address(address: str, channel: Channel) -> str:
    """The tcp address of a channel. Events are on the port after that of requests."""
    host, _, port = address.rpartition(":")
    return f"tcp://{host}:{int(port) + (channel == 'events')}"


class Local:
    """The sockets of a state folder.

    A socket's path holds only 107 bytes, so they are reached through a descriptor of the folder.
    """

    def __init__(self, state: Path) -> None:
        self.state = state
        self._folder: int | None = None

    def path(self, channel: Channel) -> str:
        if self._folder is None:
            self._folder = os.open(self.state, os.O_PATH | os.O_DIRECTORY)
        return f"/proc/self/fd/{self._folder}/{channel}.sock"

    def check(self) -> None:
        """Raise an AgentError if the daemon is absent or forbidden.

        ZeroMQ would wait for it in silence, but a plain connect says which.
        """
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.setblocking(False)
                probe.connect(self.path("requests"))
        except BlockingIOError:
            pass
        except PermissionError:
            message = f"You may not use the daemon of {self.state}. Join the group that owns that folder."
            raise AgentError("denied", message) from None
        except OSError:
            start = (
                "sudo systemctl start scanner-agent" if self.state == SYSTEM_STATE else "scanner-agent serve"
            )
            message = f"No daemon is running on {self.state}. Start one with `{start}`."
            raise AgentError("no-daemon", message) from None

    def connect(self, peer: zmq.Socket[bytes], channel: Channel) -> None:
        self.check()
        peer.connect(f"ipc://{self.path(channel)}")

    def close(self) -> None:
        if self._folder is not None:
            os.close(self._folder)
            self._folder = None

    def __str__(self) -> str:
        return f"the daemon of {self.state}"


class Remote(msgspec.Struct):
    """A key file, as `scanner-agent keys add` writes it."""

    address: str
    server_key: str
    public_key: str
    secret_key: str

    @classmethod
    def read(cls, key_file: Path) -> "Remote":
        try:
            return msgspec.json.decode(key_file.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError) as error:
            raise AgentError("invalid", f"{key_file} is not a key file: {error}") from None

    def check(self) -> None:
        """Do nothing: over tcp, only a timeout shows that the daemon is absent."""

    def connect(self, peer: zmq.Socket[bytes], channel: Channel) -> None:
        try:
            peer.curve_serverkey = self.server_key.encode()
            peer.curve_publickey = self.public_key.encode()
            peer.curve_secretkey = self.secret_key.encode()
            peer.connect(tcp_address(self.address, channel))
        except (zmq.ZMQError, ValueError) as error:
            raise AgentError("invalid", f"The key file has a bad key or address: {error}") from None

    def close(self) -> None:
        pass

    def __str__(self) -> str:
        return f"the daemon at {self.address} (is it up, and is this key allowed?)"
