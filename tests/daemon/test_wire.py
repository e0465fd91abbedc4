"""The wire as a client in another language would meet it, and its limits."""

import json
import socket
import stat
import time
from contextlib import closing

import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from scanner_agent import AgentError, Client
from scanner_agent.daemon import keys, server
from scanner_agent.daemon.service import private
from scanner_agent.store.store import Store
from scanner_agent.wire import envelope, requests
from scanner_agent.wire.endpoints import Local, Remote
from scanner_agent.wire.ops import OPS, Request
from tests import paper
from tests.harness import Daemon, run, until


def message(op, request_id=None, expires=60, **args):
    header = {"wire": 1, "id": request_id or f"{time.time_ns()}", "expires": time.time() + expires}
    return json.dumps(header | {"op": op, "args": args}).encode()


@pytest.fixture
def raw():
    """Makes plain sockets on a daemon."""
    context, kept = zmq.Context(), []

    def connect(daemon, kind=zmq.DEALER):
        kept.append((context.socket(kind), Local(daemon.state)))
        peer, local = kept[-1]
        peer.rcvtimeo = 30_000
        local.connect(peer, "requests")
        return peer

    yield connect
    context.destroy(linger=0)


def ask(peer, *frames):
    peer.send_multipart(frames)
    return json.loads(peer.recv_multipart()[0])


def test_whatever_is_wrong_gets_an_error_and_the_daemon_goes_on(serve, raw):
    daemon = serve()
    peer = raw(daemon)
    for frames, code in [
        ([b""], "malformed"),
        ([b"\xff\xfe"], "malformed"),
        ([b"[]"], "malformed"),
        ([b'{"args": {"a":' + b"[" * 100_000], "malformed"),
        ([message("status").replace(b'"wire": 1', b'"wire": 2')], "malformed"),
        ([message("explode")], "malformed"),
        ([message("status", expires=-1)], "expired"),
        ([message("validate", page="one")], "invalid"),
        ([message("validate", page=10**30, content="map")], "invalid"),
        ([message("validate", page=1, contnet="map")], "invalid"),
        ([message("validate", page=99, content="never made")], "not-found"),
        ([message("upload", upload="../../lock"), b"x"], "invalid"),
        ([message("add_class", name="x" * envelope.MAX_JSON)], "limit"),
        ([message("status"), *[b"x"] * 1000], "limit"),
    ]:
        error = ask(peer, *frames)["error"]
        assert (error["code"], " " in error["message"]) == (code, True), frames[0][:80]
    assert ask(raw(daemon, zmq.REQ), message("status", "mine"))["id"] == "mine"
    assert len(daemon.client.classes("content")) == 4

    peer.send_multipart([message("status"), bytes(envelope.MAX_FRAME + 1)])
    with pytest.raises(AgentError, match="at most"):
        daemon.client.call(requests.Upload("0" * 32), bytes(envelope.MAX_FRAME + 1))
    assert daemon.client.status().pages == 0
    assert stat.S_IMODE((daemon.state / "requests.sock").stat().st_mode) == 0o660


def test_a_repeated_request_has_its_effect_once_even_after_a_kill(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", paper.mixed(2)))
    outcome = daemon.client.call(requests.Scan(), request_id="once")
    daemon.wait(outcome)
    daemon.kill()
    daemon.start()
    assert daemon.client.call(requests.Scan(), request_id="once") == outcome
    assert daemon.client.wait_idle().pages == 1
    with pytest.raises(AgentError, match="another request"):
        daemon.client.call(requests.Validate(1, "map"), request_id="once")


def test_events_are_numbered_and_a_snapshot_catches_up(serve):
    daemon = serve()
    events = daemon.client.events()
    next(events)
    snapshot = daemon.client.snapshot()
    daemon.client.add_class("poster")
    heard = []
    for event in events:
        heard += [event] if event.seq > snapshot.seq and event.kind != "heartbeat" else []
        if event.kind == "classes" and heard:
            break
    events.close()
    assert [(event.run, event.seq) for event in heard] == [
        (snapshot.run, snapshot.seq + n + 1) for n in range(len(heard))
    ]


def test_a_client_that_floods_or_never_reads_holds_up_nobody(serve, raw, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", paper.mixed(1)))
    daemon.scan()
    stalled, flooding = raw(daemon), raw(daemon)
    stalled.rcvhwm = 1
    for _ in range(1000):
        stalled.send(message("snapshot"))
    assert daemon.client.status().pages == 1

    for _ in range(3 * server.MAX_SLOW):
        flooding.send(message("picture", page=1))
    replies = [json.loads(flooding.recv_multipart()[0]) for _ in range(3 * server.MAX_SLOW)]
    assert {reply.get("error", {}).get("code") for reply in replies} == {None, "busy"}


def test_the_request_rate_is_limited(monkeypatch, tmp_path):
    monkeypatch.setattr(server, "MAX_RATE", 5)
    monkeypatch.setattr(server, "_HEARTBEAT_SECONDS", 3600)
    with private(tmp_path) as sockets, Client(sockets, timeout=2) as greedy, Client(sockets) as other:
        with pytest.raises(AgentError, match="requests a second"):
            for _ in range(12):
                greedy.protocols()
        assert other.protocols()


def test_over_tcp_only_an_allowed_key_gets_anything(serve, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    daemon = serve(config=f"[wire]\ntcp = '127.0.0.1:{port}'")
    key = tmp_path / "desk.key"
    daemon.cli("keys", "add", "desk", "--to", key)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "library" in run("status", "--json", env={"SCANNER_AGENT_KEY": str(key)}).stdout

    public, secret = (part.decode() for part in zmq.curve_keypair())
    forged = {"address": f"127.0.0.1:{port}", "server_key": Remote.read(key).server_key}
    (tmp_path / "stranger.key").write_text(json.dumps(forged | {"public_key": public, "secret_key": secret}))
    with Client(key_file=tmp_path / "stranger.key", timeout=1.2) as stranger:
        for attempt in (stranger.status, lambda: next(stranger.events())):
            with pytest.raises(AgentError, match="no answer"):
                attempt()

    with Client(key_file=key) as desk:
        assert next(desk.events()).run == desk.snapshot().run
        with pytest.raises(AgentError, match="scanner PC only"):
            desk.authorise("friend", public)
        daemon.cli("keys", "remove", "desk")
        desk.timeout = 0.5
        with pytest.raises(AgentError, match="no answer"):
            desk.status()


@pytest.mark.parametrize("damaged", [b"", bytes(40), b"half a key"])
def test_a_damaged_server_key_is_named_and_a_new_one_is_private(tmp_path, damaged):
    with closing(Store(tmp_path)) as store:
        assert keys.server_keys(store) == keys.server_keys(store)
        assert stat.S_IMODE((tmp_path / "server.key").stat().st_mode) == 0o600
        (tmp_path / "server.key").write_bytes(damaged)
        with pytest.raises(AgentError, match=r"server\.key is damaged"):
            keys.server_keys(store)


def test_no_daemon_a_second_daemon_and_a_missing_scanner_are_told_plainly(serve, tmp_path):
    assert "No daemon is running" in run("status", "--state", tmp_path / "nowhere", status=1).stderr
    assert "no station" in run("classes", "list", "--state", tmp_path / "nowhere", status=1).stderr
    assert not (tmp_path / "nowhere").exists()

    daemon = serve("sane:absent")
    assert "in use" in run("serve", "--device", "sim:", "--state", daemon.state, status=1).stderr
    assert "absent" in run("scan", "--state", daemon.state, status=1).stderr
    assert "no page 7" in run("validate", 7, "--content", "map", "--state", daemon.state, status=1).stderr
    assert until(lambda: daemon.client.status().scanner.fault) == "missing"
    assert not all(finding["ok"] for finding in daemon.cli("doctor", status=1))
    daemon.kill()
    assert "No daemon is running" in run("scan", "--state", daemon.state, status=1).stderr


def test_a_state_folder_may_have_a_long_path(tmp_path):
    daemon = Daemon(tmp_path / ("long " * 30)).start()
    assert daemon.client.status().scanner.device == "sim:"
    assert daemon.stop() == 0


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@st.composite
def near_requests(draw):
    op = draw(st.sampled_from(sorted(OPS)))
    args = draw(st.dictionaries(st.sampled_from((*OPS[op].__struct_fields__, "other")), json_values))
    fields = {"wire": 1, "id": "a", "expires": 0, "op": op, "args": args}
    return json.dumps(
        fields | draw(st.dictionaries(st.sampled_from(list(fields)), json_values, max_size=1))
    ).encode()


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.binary() | near_requests(), max_size=3))
def test_the_decoder_gives_a_request_or_an_error_that_can_be_sent(frames):
    try:
        _, request = envelope.decode_request(frames)
    except AgentError as error:
        [reply] = envelope.encode_error(envelope.request_id(b"".join(frames[:1])), error)
        assert json.loads(reply)["error"]["code"] in ("malformed", "invalid", "limit")
    else:
        assert isinstance(request, Request)
