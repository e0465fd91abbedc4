"""The rules that hold for every op."""

import io
import json
import shutil
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec
import pytest
import zmq

from scanner_agent import Client
from scanner_agent.daemon.dispatch import Call, parameters
from scanner_agent.daemon.guards import GUARDS
from scanner_agent.daemon.handlers import HANDLERS
from scanner_agent.domain.types import Protocol
from scanner_agent.store import uploads
from scanner_agent.store.store import Store
from scanner_agent.wire import backups, exports, requests
from scanner_agent.wire.endpoints import DATABASE, Local
from scanner_agent.wire.ops import OPS
from tests import paper
from tests.harness import Daemon, until
from tools import generate_ops

TOKEN = "0" * 32


def test_every_op_has_a_handler_and_one_with_force_has_a_guard():
    assert set(HANDLERS) == set(OPS.values())
    offered = {"call", *dir(Call), *Call.__annotations__}
    assert {name for handler in HANDLERS.values() for name in parameters(handler)} <= offered
    forces = {
        kind: field.default
        for kind in OPS.values()
        for field in msgspec.structs.fields(kind)
        if field.name == "force"
    }
    assert forces == dict.fromkeys(GUARDS, False)
    assert all(kind.changes and kind.lane == "main" for kind in GUARDS)  # so that a refusal is rolled back


def test_the_client_and_the_manual_are_current():
    advice = "Run `python -m tools.generate_ops`."
    assert generate_ops.METHODS.read_text() == generate_ops.methods(), advice
    assert generate_ops.MANUAL.read_text() == generate_ops.manual(), advice
    assert all(hasattr(Client, op) for op in OPS)


def uploaded_page(daemon):
    with next((daemon.state.parent / "paper").iterdir()).open("rb") as file:
        return daemon.client.upload(file)


def uploaded_pack(daemon):
    job = daemon.wait(daemon.client.pack())
    return daemon.client.upload_pack(io.BytesIO(b"".join(daemon.client.download_pack(job.id))))


def staging(name):
    return exports.StageDelivery("box", TOKEN, name, "0" * 64, 1, exports.Contents("sidecar"), TOKEN)


def rescan_due(daemon):
    daemon.client.open_batch("box", pinned_class="print")
    daemon.scan("flatbed")
    daemon.wait(daemon.client.set_protocol("finer", Protocol(150), for_class="print"))
    return requests.Rescan()


def unpaired_file(daemon, name):
    """The page of a new file that waits for its other side."""
    folder = daemon.state.parent
    shutil.copy(next((folder / "paper").iterdir()), folder / name)
    (folder / name).rename(folder / "inbox" / "double-sided" / name)
    return until(lambda: [one for one in daemon.client.status().unpaired if one.file.endswith(name)])[
        0
    ].pages[0]


def paused_stack(daemon):
    daemon.client.open_batch("short", expected_sheets=2)
    daemon.scan("feeder")
    return requests.EndStack()


SAMPLES = {
    "configure": requests.Configure(max_error=0.01),
    "authorise": requests.Authorise("desk", "0" * 40),
    "open_batch": requests.OpenBatch("box"),
    "edit_batch": requests.EditBatch("box", title="Letters"),
    "scan": requests.Scan("flatbed"),
    "rescan": rescan_due,
    "validate": requests.Validate(1, "print"),
    "refeed": requests.Refeed(source="feeder"),
    "pause": requests.Pause(),
    "cancel": requests.Cancel(),
    "edit_pages": requests.EditPages([1], rotation=180),
    "move_page": requests.MovePage(1, after=2, force=True),
    "validate_many": requests.ValidateMany([requests.Label(2, "print")]),
    "answer": requests.Answer([1], "rotate"),
    "undo": requests.Undo(),
    "withdraw": requests.Withdraw([1]),
    "withdraw_span": requests.WithdrawSpan("Ada", 0),
    "same_page": requests.SamePage(2, 1),
    "upload": requests.Upload(TOKEN),
    "teach": lambda daemon: requests.Teach(uploaded_page(daemon), "known.png", "print"),
    "learn": requests.Learn(),
    "rejudge": requests.Rejudge(),
    "add_class": requests.AddClass("poster"),
    "rename_class": requests.RenameClass("poster", "bill"),
    "deactivate_class": requests.DeactivateClass("bill"),
    "reactivate_class": requests.ReactivateClass("bill"),
    "split_class": requests.SplitClass("bill", ["left", "right"]),
    "merge_classes": requests.MergeClasses(["left", "right"], "both"),
    "forget_class": requests.ForgetClass("print"),
    "undo_class_change": requests.UndoClassChange(),
    "set_protocol": requests.SetProtocol("spare", Protocol(200)),
    "assign_protocol": requests.AssignProtocol("both", "finer"),
    "remove_protocol": requests.RemoveProtocol("spare"),
    "finish_batch": requests.FinishBatch("box", force=True),
    "end_stack": paused_stack,
    "stage_delivery": staging("first"),
    "confirm_delivery": exports.ConfirmDelivery(1),
    "move_delivery": exports.MoveDelivery(1, "second"),
    "retire_deliveries": exports.RetireDeliveries([1]),
    "export": exports.Export("archive"),
    "forget": exports.Forget("box", []),
    "learn_archive": exports.LearnArchive("server"),
    "prune": exports.Prune(),
    "pack": backups.Pack(),
    "drop_pack": lambda daemon: backups.DropPack(daemon.wait(daemon.client.pack()).id),
    "unpack": lambda daemon: backups.Unpack(uploaded_pack(daemon)),
    "recover": backups.Recover(),
    "copy_database": backups.CopyDatabase(),
    "drop_copy": lambda daemon: backups.DropCopy(daemon.client.copy_database().name),
    "keep_apart": lambda daemon: requests.KeepApart(unpaired_file(daemon, "alone.png")),
    "unpair_file": lambda daemon: requests.UnpairFile(max(page.id for page in daemon.pages())),
    "pair_files": lambda daemon: requests.PairFiles(
        daemon.client.status().unpaired[0].pages[0], unpaired_file(daemon, "other.png")
    ),
    "erase": requests.Erase([3], force=True),
}
"""A request that succeeds, or a function that prepares one, for each op that changes something.

They are sent to one station in this order, each under its op as its id.
"""


def replies(daemon, request, times=1):
    """Send a request so many times without waiting, and then read the replies."""
    header = {"wire": 1, "id": request.op, "expires": time.time() + 60, "operator": "Ada"}
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer, closing(Local(daemon.state)) as local:
        peer.rcvtimeo, peer.linger = 60_000, 0
        local.connect(peer, "requests")
        for _ in range(times):
            peer.send(msgspec.json.encode(header | {"op": request.op, "args": request}))
        return [json.loads(peer.recv()) for _ in range(times)]


def contents(daemon):
    """All that an idle station holds."""
    daemon.client.wait_idle()
    with closing(sqlite3.connect(daemon.state / DATABASE)) as db:
        return list(db.iterdump()), list((daemon.state / "uploads").iterdir())


@pytest.fixture(scope="module")
def restarted(tmp_path_factory):
    """A daemon that got each sample twice at once and was then killed; and the requests and replies."""
    folder = tmp_path_factory.mktemp("ops")
    (folder / "archive").mkdir()
    (folder / "inbox" / "double-sided").mkdir(parents=True)
    config = f"""
        default_protocol = "small"
        protocols.small.dpi = 75
        classes.print = "small"
        folder.settle_seconds = 0
        wire.tcp = "127.0.0.1:{free_port()}"
        export.destinations.archive.path = "{folder / "archive"}"
        export.destinations.server = {{ url = "http://127.0.0.1", token_file = "{folder / "no token"}" }}
    """
    scanner = paper.stack(folder / "paper", [("print", seed) for seed in range(3)])
    daemon = Daemon(folder, scanner, f"folder:{folder / 'inbox'}", config=config)
    sent = {}
    try:
        daemon.start()
        for op, sample in SAMPLES.items():
            request = sample(daemon) if callable(sample) else sample
            sent[op] = request, replies(daemon, request, times=2)
            result = sent[op][1][0].get("result")
            if isinstance(result, dict) and result.get("job"):
                daemon.client.wait(result["job"])
            daemon.client.wait_idle()
        daemon.kill()
        yield daemon.start(), sent
    finally:
        daemon.kill()
    assert "Traceback" not in daemon.log.read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize("op", [op for op, kind in OPS.items() if kind.changes])
def test_a_change_has_one_effect_under_one_id(restarted, op):
    daemon, sent = restarted
    assert op in sent, "Add a sample of this op."
    request, (first, at_once) = sent[op]
    assert (request.op, first.get("error")) == (op, None)
    assert at_once == first
    before = contents(daemon)
    assert replies(daemon, request) == [first]
    assert contents(daemon) == before


def test_uploads_go_on_while_finished_ones_are_dropped(tmp_path):
    with closing(Store(tmp_path)) as store, ThreadPoolExecutor(4) as pool:
        uploads.clear(store)

        def upload(name):
            size = uploads.write(store, 0, name, 0, b"page")
            uploads.drop(store, name, "upload")
            return size

        assert set(pool.map(upload, map(str, range(1000)))) == {4}
        for name in range(uploads.MAX_UPLOADS + 5):
            uploads.write(store, 0, str(name), 0, b"abandoned")
        assert len(list((tmp_path / "uploads").iterdir())) == uploads.MAX_UPLOADS
