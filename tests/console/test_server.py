"""The console's server as programs other than its page meet it."""

import json
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from tests.console.rig import Console
from tests.harness import run


@pytest.fixture(scope="module")
def lonely(tmp_path_factory):
    """A console with no daemon."""
    console = Console("--state", tmp_path_factory.mktemp("state"))
    yield console
    assert console.stop() == (0, "")


def fetch(console, path="", body=None, **headers):
    """A path with no leading slash lies under the token."""
    address = urlsplit(console.url)
    connection = HTTPConnection(address.hostname, address.port, timeout=60)
    path = path if path.startswith("/") else address.path + path
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    return response.status, response.headers, response.read().decode()


def call(console, op, request_id="1", **args):
    return json.loads(fetch(console, "call", json.dumps({"id": request_id, "op": op, "args": args}))[2])


def test_it_listens_on_loopback_alone(lonely):
    sockets = psutil.Process(lonely.process.pid).net_connections()
    assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"]


def test_the_page_comes_under_a_strict_policy(lonely):
    status, headers, page = fetch(lonely)
    assert status == 200 and "Scanner Agent" in page
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]


@pytest.mark.parametrize(
    "path", ["/", "/main.js", "/events", "/call", "/wrong/", "/%C3%A9/", "/wrong/events"]
)
def test_nothing_is_served_without_the_token(lonely, path):
    status, _, text = fetch(lonely, path)
    assert status == 403 and "whole address" in text


def test_foreign_hosts_and_origins_are_refused(lonely):
    port = urlsplit(lonely.url).port
    for host in ("example.org", f"example.org:{port}", f"127.0.0.1.example.org:{port}", "127.0.0.1:1"):
        assert fetch(lonely, Host=host)[0] == 403
    for origin in ("http://example.org", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{port}"):
        assert fetch(lonely, "call", "{}", Origin=origin)[0] == 403
    assert fetch(lonely, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200


def test_only_the_page_s_own_files_are_served(lonely):
    assert [fetch(lonely, path)[0] for path in ("main.js", "../guard.py", "%2e%2e/guard.py")] == [
        200,
        404,
        404,
    ]


@pytest.mark.parametrize("op", ["authorise", "prune", "upload", "download", "no-such-op"])
def test_only_an_operator_s_requests_pass(lonely, op):
    assert call(lonely, op)["error"]["code"] == "denied"
    assert fetch(lonely, f"image/{op}")[0] == 403


@pytest.mark.parametrize(
    ("path", "body", "code"),
    [
        ("call", b"", "malformed"),
        ("call", b'{"id": "\xff", "op": "status"}', "malformed"),
        ("call", b'{"id": "1", "op": "status", "args": {"a": ' + b"[" * 100_000, "malformed"),
        ("call", b'{"id": "1", "op": "pages", "args": {"limit": -1}}', "invalid"),
        ("call", b" " * 270_000, "limit"),
        ("image/thumbnail?args=[", None, "malformed"),
        ("image/thumbnail", None, "invalid"),
        ("image/scan", None, "denied"),
    ],
    ids=range(8),
)
def test_a_bad_request_gets_a_code(lonely, path, body, code):
    assert json.loads(fetch(lonely, path, body)[2])["error"]["code"] == code


def test_an_absent_daemon_is_named(lonely):
    assert call(lonely, "snapshot")["error"]["code"] == "no-daemon"
    assert 'event: down\ndata: "No daemon is running' in fetch(lonely, "events")[2]


def test_a_bad_start_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--port" in run("console", "--state", tmp_path, "--port", port, status=1).stderr
    assert "not a key file" in run("console", "--key", tmp_path / "absent.key", status=2).stderr
