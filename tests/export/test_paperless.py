"""Mail arrives in paperless-ngx once, is corrected there in place, and overwrites nobody's change."""

import io
import itertools
import signal
import ssl
import subprocess
from contextlib import closing

import numpy as np
import pikepdf
import pytest
import zxingcpp
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.export.destinations.paperless.delivery import PaperlessDestination
from scanner_agent.export.options import Target
from scanner_drivers.simulator.drawing import draw_page
from tests.backend.paperless import TOKEN, FakePaperless
from tests.export.support import UNTAUGHT, export, files, import_file, kept, new_batch, prune
from tests.export.test_outstanding import alter
from tests.harness import Daemon, run, until

_seeds = itertools.count(1)


def station(folder, server, more=""):
    (folder / "token").write_text(f"\ufeff{TOKEN}\r\n")
    (folder / "inbox").mkdir()
    config = f"""{UNTAUGHT}
        documents = {{ split = "manual", label_pattern = 'ASN\\d+' }}
        export.send_after_seconds = 0
        [export.destinations.paperless]
        url = "{server.url}"
        token_file = "{folder / "token"}"
        {more}
    """
    daemon = Daemon(folder, f"folder:{folder / 'inbox'}", preset="mailroom", config=config).start()
    daemon.inbox = folder / "inbox"
    return daemon


@pytest.fixture
def server():
    with closing(FakePaperless()) as server:
        yield server


@pytest.fixture
def start(tmp_path, server):
    daemons = []
    yield lambda more="": daemons.append(station(tmp_path, server, more)) or daemons[0]
    daemons[0].kill()
    log = daemons[0].log.read_text()
    assert "Traceback" not in log and TOKEN not in log, log


def mail(daemon, label=None, pages=1, sticker=None):
    """The ids of a new document's pages."""
    dpi = 150 if sticker else 75
    sheets = [Image.fromarray(draw_page("letter", next(_seeds), dpi)) for _ in range(pages)]
    if sticker:
        code = zxingcpp.create_barcode(sticker, zxingcpp.BarcodeFormat.QRCode).to_image(scale=5)
        sheets[0].paste(Image.fromarray(np.array(code)), (1000, 30))
    path = daemon.state.parent / "mail.tif"
    sheets[0].save(path, save_all=True, append_images=sheets[1:], dpi=(dpi, dpi))
    found = import_file(daemon, path)
    if label:
        daemon.validate(found[0], label)
    return [page.id for page in found]


def send(daemon, state="done"):
    job = daemon.wait(daemon.client.export("paperless"), state)
    return " ".join([job.message or "", *job.warnings])


def page_count(server, document):
    with pikepdf.open(io.BytesIO(server.files[document["id"]])) as pdf:
        return len(pdf.pages)


def outbox(daemon, *kinds):
    return {one.document: one for one in daemon.client.outbox() if one.kind in kinds}


def look_again(daemon):
    """A reload makes the daemon ask at once what became of its deliveries."""
    daemon.process.send_signal(signal.SIGHUP)


def test_each_kind_of_correction_changes_the_document_in_place(start, server):
    daemon, invoice = start(), server.type_id("Invoice")
    client, batch = daemon.client, new_batch(daemon)
    first, _ = mail(daemon, "invoice", pages=2)
    [third], [fourth] = mail(daemon, "letter", sticker="ASN00042"), mail(daemon, "letter")
    client.edit_pages([fourth], title="Rent {{ 7*7 }} / März")
    send(daemon)
    a, b, rent = f"Document {first}", f"Document {third}", "Rent {{ 7*7 }} / März"
    assert server.shown() == {a: "Invoice", b: "letter", rent: "letter"}
    assert [one["matching_algorithm"] for one in server.types.values() if one["id"] != invoice] == [0]
    root = server.titled(a)
    assert outbox(daemon, "sent")[first].remote_id == root["id"]
    assert server.titled(b)["archive_serial_number"] == 42

    client.validate(first, "memo")
    client.edit_pages([fourth], title="Rent")
    send(daemon)
    assert server.shown() == {a: "memo", b: "letter", "Rent": "letter"} and len(server.tasks) == 3

    client.edit_pages([third], cut=False, force=True)
    client.edit_pages([fourth], discarded=True, force=True)
    send(daemon)
    assert server.shown() == {a: "memo"} and len(server.trash) == 2
    assert (page_count(server, root), root["archive_serial_number"]) == (3, 42)

    client.edit_pages([third], cut=True, force=True)
    client.wait_idle()
    daemon.stop()
    assert daemon.cli("export", "paperless")[0]["delivered"] == 2, "it needs no daemon"
    daemon.start()
    assert server.shown() == {a: "memo", b: "letter"} and server.titled(a) is root
    assert (page_count(server, root), len(root["versions"])) == (2, 3)
    assert server.titled(b)["archive_serial_number"] == 42
    assert {one.kind for one in client.outbox()} == {"sent"}

    client.finish_batch()
    server.down = True
    assert prune(daemon, batch) == (2, "") and kept(daemon, batch) == [fourth]


def test_what_a_person_changed_there_stays_and_their_type_comes_back(start, server):
    daemon = start()
    client, batch = daemon.client, new_batch(daemon)
    [typed], [replaced], [deleted] = mail(daemon), mail(daemon, "letter"), mail(daemon, "letter")
    accept = "json_set(observed, '$.content.accepted', json('true'), '$.content.best', ?)"
    [letter] = (one.id for one in client.classes() if one.name == "letter")
    alter(daemon, f"UPDATE pages SET observed = {accept} WHERE id = ?", letter, typed)
    assert client.edit_pages([typed], title=f"Document {typed}").pages[0].state == "accepted"
    [unsorted], server.guess = mail(daemon), "guessed"
    daemon.wait(client.export("paperless", include_waiting=True))
    there = {page: server.titled(f"Document {page}")["id"] for page in (typed, replaced, deleted)}
    server.edit(there[typed], "clerk", document_type=server.type_id("Contract"), title="The lease")
    server.add_version(there[replaced], b"with a signature")
    server.trash[there[deleted]] = server.documents.pop(there[deleted])

    look_again(daemon)
    until(lambda: client.page(typed).validated.content == "Contract")
    assert "clerk" in {one["operator"] for one in daemon.cli("log") if one["kind"] == "validation"}
    assert client.page(unsorted).validated.content is None, "the server's own guess teaches nothing"
    assert not outbox(daemon, "outdated")
    assert client.status().review.errors_known == 1

    client.validate(unsorted, "memo")
    client.validate(typed, "memo")
    client.edit_pages([typed], title="Mine")
    client.edit_pages([typed, replaced, deleted], rotation=180)
    said = send(daemon, "failed")
    assert "its file was changed there" in said and "deleted there" in said
    assert server.shown() == {
        "The lease": "Contract",
        f"Document {replaced}": "letter",
        f"Document {unsorted}": "memo",
    }
    assert len(server.documents[there[typed]]["versions"]) == 2
    assert server.files[there[replaced]] == b"with a signature"

    client.edit_pages([typed, replaced, deleted], discarded=True, force=True)
    send(daemon, "failed")
    assert len(server.documents) == 3 and outbox(daemon, "outdated").keys() == {typed, replaced}
    daemon.cli("outbox", "--forget", typed, "--forget", replaced)
    assert [one.document for one in client.outbox(batch)] == [unsorted]


def test_mail_arrives_once_through_an_outage_a_lost_answer_and_a_kill(start, server):
    server.down = True
    daemon = start("automatic = true\ntimeout_seconds = 3")
    client, batch = daemon.client, new_batch(daemon)
    [page] = mail(daemon, "letter", pages=1)
    client.finish_batch()
    until(lambda: any("502" in one for one in client.status().warnings))
    assert outbox(daemon, "held").keys() == {page}

    # The proxy's 502 may have come after the upload was taken, so that is first looked for.
    server.paused, server.after_upload = True, lambda: daemon.process.send_signal(signal.SIGKILL) or True
    server.down = False
    daemon.process.wait(60)
    server.after_upload = lambda: True
    daemon.start()
    assert "not confirmed" in outbox(daemon, "held")[page].why
    assert "no destination has had" in prune(daemon, batch)[1] and not client.deliveries(batch)
    server.paused = False
    until(lambda: client.deliveries(batch))
    assert server.shown() == {f"Document {page}": "letter"} and len(server.tasks) == 1

    # A correction goes by itself. Its answer is lost, and its task is deleted before the station asks.
    server.after_upload = lambda: server.tasks.clear() or True
    client.edit_pages([page], rotation=180)
    until(lambda: [one.contents.parts[0].rotation for one in client.deliveries(batch)] == [180])
    assert [len(one["versions"]) for one in server.documents.values()] == [2]
    until(lambda: not client.wait_idle().warnings)


def test_an_upload_that_arrives_late_or_in_part_is_undone(start, server):
    daemon = start("automatic = true\ntimeout_seconds = 1")
    client, batch = daemon.client, new_batch(daemon)
    server.delayed = []
    [page] = mail(daemon, "letter")
    client.finish_batch()
    [sent] = until(lambda: client.deliveries(batch))
    server.delayed[0]()
    look_again(daemon)
    until(lambda: server.trash)
    assert list(server.documents) == [sent.remote_id]

    # A late version would cover the one that followed it.
    server.delayed = []
    client.edit_pages([page], rotation=90)
    until(lambda: server.delayed)
    client.edit_pages([page], rotation=180)
    [sent] = until(lambda: [one for one in client.deliveries(batch) if one.contents.parts[0].rotation == 180])
    server.delayed[0]()
    look_again(daemon)
    until(lambda: server.tasks[0]["result_data"])
    until(lambda: server.documents[sent.remote_id]["versions"][0]["checksum"] == sent.sha256)

    # An upload breaks off, and the server makes a document of what it got.
    def break_off():
        server.after_upload, server.appended = None, b"broken"
        server.answer("GET", "/api/tasks/", {}, None)
        server.appended = b""
        return True

    server.after_upload, batch = break_off, new_batch(daemon)
    mail(daemon, "letter")
    client.finish_batch()
    [other] = until(lambda: client.deliveries(batch))
    assert list(server.documents) == [sent.remote_id, other.remote_id] and len(server.trash) == 2


def test_a_lost_answer_to_a_change_and_a_script_on_the_server_are_not_taken_for_a_person(start, server):
    daemon, server.appended = start(), b"% stamped"
    client, batch = daemon.client, new_batch(daemon)
    [page], [other] = mail(daemon, "letter"), mail(daemon, "letter")
    send(daemon)
    assert server.shown() == {f"Document {page}": "letter", f"Document {other}": "letter"}

    server.after_change = lambda: True
    client.validate(page, "memo")
    send(daemon, "failed")
    server.after_change = None
    client.validate(page, "invoice")
    server.edit(server.titled(f"Document {other}")["id"], "clerk", document_type=server.type_id("memo"))
    look_again(daemon)
    until(lambda: client.page(other).validated.content == "memo")
    assert client.page(page).validated.content == "invoice"
    client.edit_pages([page], rotation=180)
    send(daemon)
    assert server.shown()[f"Document {page}"] == "invoice"
    assert len(server.titled(f"Document {page}")["versions"]) == 2

    server.down = 404
    daemon.wait(client.export("paperless", afresh=True), "failed")
    assert len(client.deliveries(batch)) == 2, "a proxy's 404 does not say that a document is gone"


def test_nothing_goes_twice_after_a_move_from_the_folder_or_to_another_url(start, server, tmp_path):
    (consume := tmp_path / "consume").mkdir()
    daemon = start()
    client, batch = daemon.client, new_batch(daemon)
    [first] = mail(daemon, "letter")
    client.edit_pages([first], title="Rent")
    export(client, consume, batch)
    [file] = consume.rglob("*.pdf")
    server.add(file.read_bytes(), file.name, title=file.stem)
    [second] = mail(daemon, "letter")
    send(daemon)
    client.validate(first, "memo")
    client.validate(second, "memo")
    client.edit_pages([second], rotation=180)
    send(daemon)

    daemon.stop()
    daemon.config.write_text(daemon.config.read_text().replace("127.0.0.1", "localhost"))
    daemon.start()
    client.edit_pages([second], title="Drill")
    send(daemon)
    assert server.shown() == {"Rent": "memo", "Drill": "memo"} and len(server.documents) == 2
    assert [(one.kind, one.destination) for one in client.outbox()] == [("sent", "paperless")] * 2


def test_a_refusal_stands_in_the_servers_words_and_classes_are_routed(start, server, tmp_path):
    (memos := tmp_path / "memos").mkdir()
    daemon = start(f"""automatic = true
        classes = ["Letter"]
        [export.destinations.memos]
        path = "{memos}"
        classes = ["memo"]""")
    client, batch = daemon.client, new_batch(daemon)
    holder = server.add(b"older", archive_serial_number=7)
    [letter], [memo], [other] = (
        mail(daemon, "letter", sticker="ASN7"),
        mail(daemon, "memo"),
        mail(daemon, "ad"),
    )
    client.finish_batch()
    assert "ASN 7 already exists" in until(lambda: outbox(daemon, "refused"))[letter].why
    warnings = " ".join(client.wait_idle().warnings)
    assert "ASN 7" in warnings and "no destination takes the class ad" in warnings
    assert "ASN 7" in run("outbox", "--state", daemon.state).stdout and len(server.tasks) == 1

    server.edit(holder, "clerk", archive_serial_number=None)
    send(daemon)
    client.edit_pages([memo], title="Fire drill: 3/4")
    daemon.wait(client.export("memos"))
    assert files(memos) == [f"memo/Fire drill_ 3_4_{memo:08}.pdf"]
    assert server.shown() == {"scan.pdf": None, f"Document {letter}": "letter"}
    assert prune(daemon, batch, left_out=True)[0] == 0, "one document has gone nowhere"

    for page, label in (other, "letter"), (letter, "memo"):
        client.validate(page, label)
    until(lambda: server.shown() == {"scan.pdf": None, f"Document {other}": "letter"})
    daemon.wait(client.export("memos"))
    until(lambda: {one.kind for one in client.outbox()} == {"sent"})
    assert prune(daemon, batch)[0] == 3


def test_the_archive_teaches_but_not_with_the_stations_own_deliveries(start, server):
    daemon = start()
    new_batch(daemon)
    mail(daemon, "letter")
    send(daemon)
    for seed, kind in enumerate(["invoice", "memo"] * 2 + ["invoice"] * 4):
        first, second = (Image.fromarray(draw_page(kind, seed + more, 75)) for more in (100, 200))
        first.save(pdf := io.BytesIO(), "PDF", save_all=True, append_images=[second], resolution=75)
        server.add(pdf.getvalue(), document_type=server.type_id(kind.title()))
    server.add(b"%PDF-1.7 cut short", document_type=server.type_id("Memo"))
    server.add(b"A note", document_type=server.type_id("Memo"), mime_type="text/plain")
    server.add(pdf.getvalue() + b"\n", "2026-03-02_00000041.pdf", document_type=server.type_id("Memo"))

    *_, summary = daemon.cli("learn", "paperless", "--sample", 6, status=1)
    assert summary == {"new": 5, "known": 0, "failed": 1, "examples": 6}
    examples = {one.name: one.examples for one in daemon.client.classes() if one.task == "content"}
    assert examples == {"letter": 1, "Invoice": 3, "Memo": 2}
    assert daemon.cli("learn", "paperless", "--sample", 6, status=1)[-1]["known"] == 5
    with pytest.raises(AgentError, match="no destination"):
        daemon.client.learn_archive("other")


def test_doctor_names_what_is_wrong_and_never_the_token(server, tmp_path):
    def finding(url=server.url, token=TOKEN, **keys):
        (tmp_path / "token").write_text(token)
        found = PaperlessDestination.diagnose(
            "it", Target(url=url, token_file=str(tmp_path / "token"), **keys)
        )
        assert token not in found.message
        return found.ok or found.message

    assert finding() is True
    assert "Check the token" in finding(token="wrong-one")
    assert finding(f"{server.url}/", f"Token {TOKEN}\n") is True
    assert "the token alone" in finding(token=f"station {TOKEN}")
    assert "Check its `url`" in finding(f"{server.url}/elsewhere")
    server.denied = ("tasks",)
    assert "view tasks" in finding()

    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for more in (
        "-subj /CN=Firm -keyout ca.key -out ca.pem",
        "-subj /CN=Archive -keyout own.pem -out own.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1",
    ):
        subprocess.run(f"{make} {more}".split(), cwd=tmp_path, check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(tmp_path / "own.pem")
    with closing(FakePaperless(tls)) as untrusted:
        assert "CERTIFICATE_VERIFY_FAILED" in finding(untrusted.url)
        authority = str(tmp_path / "ca.pem")
        assert finding(untrusted.url, ca_file=authority) is True
        assert "mismatch" in finding(untrusted.url.replace("127.0.0.1", "localhost"), ca_file=authority)
        assert "No certificate" in finding(untrusted.url, ca_file=str(tmp_path / "token"))
    assert "cannot be reached" in finding(untrusted.url)


@pytest.mark.parametrize(
    "keys",
    [
        {"url": "https://anna:secret@example.org", "token_file": "/token"},
        {"url": "https://example.org/api/", "token_file": "/token"},
        {"url": "example.org", "token_file": "/token"},
        {"url": "https://example.org", "token_file": "secret"},
        {"url": "https://example.org", "token_file": "/token", "path": "/both"},
        {"url": "https://example.org"},
    ],
)
def test_a_mistaken_destination_is_refused_without_its_secrets(keys):
    with pytest.raises(ValueError, match="`") as refusal:
        Target(**keys)
    assert "secret" not in str(refusal.value)
