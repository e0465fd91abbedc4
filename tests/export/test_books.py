"""A book's catalogue data in all that is delivered, and how an incomplete book goes out."""

import hashlib
import io
import json
from urllib.parse import unquote

import bagit
import pikepdf
import pytest
from msgspec.structs import replace
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.export.deliveries import page_difference
from scanner_agent.export.options import Target
from tests import paper
from tests.export.checkers import check, valid
from tests.export.support import export, files, new_batch, states
from tests.harness import run, until

XLINK = "{http://www.w3.org/1999/xlink}"
BASE = "https://example.org/books"
BOOK = {
    "identifier": "PPN 7#1",
    "title": '<b>Faust</b> & "{year}"/..',
    "author": "Gœthe,\nJ. W.",
    "year": "[ca. 1808]",
    "language": "deu",
    "rights": "https://creativecommons.org/publicdomain/mark/1.0/",
}
KEPT = BOOK | {"author": "Gœthe, J. W."}


@pytest.fixture(scope="module")
def faust(lab):
    """A finished batch of four pages, of which the second is blank."""
    batch = new_batch(lab, "Faust", pinned_class="leaf")
    lab.client.edit_pages([lab.scan("feeder")[1].id], blank=True)
    lab.client.finish_batch(batch)
    [shown] = lab.cli("batches", "edit", batch, *(f"--{name}={text}" for name, text in BOOK.items()))
    assert (shown["book"], shown["state"]) == (KEPT, "finished")
    return batch


def test_viewers_find_the_book_and_all_its_files_at_the_base_url(lab, faust, tmp_path):
    options = {"mets": True, "bag": True, "iiif": True, "base_url": BASE}
    export(lab.client, tmp_path, faust, template="{year}/{identifier}/{kind}/{number}", **options)
    bag = tmp_path / "[ca. 1808]" / "PPN 7#1"

    def local(address):
        assert address.startswith(BASE) and not set(address) & set(" #[")
        return tmp_path / unquote(address.removeprefix(f"{BASE}/"))

    (opened := bagit.Bag(str(bag))).validate()
    names = "External-Identifier", "DC-Title", "DC-Creator", "DC-Date", "DC-Language", "DC-Rights"
    assert [opened.info[name] for name in names] == list(KEPT.values())

    manifest = json.loads((bag / "data" / "manifest.json").read_text())
    assert local(manifest["id"]) == bag / "data" / "manifest.json"
    assert manifest["label"] == {"none": [BOOK["title"]]} and "<b>" not in json.dumps(manifest["metadata"])
    assert manifest["rights"] == BOOK["rights"].replace("https", "http") and len(manifest["items"]) == 4
    for canvas in manifest["items"]:
        with Image.open(local(canvas["items"][0]["items"][0]["body"]["id"])) as image:
            assert image.size == (canvas["width"], canvas["height"])

    mets = valid(bag / "data" / "mets.xml", "ocrd_validators/mets.xsd")
    names = "identifier", "title", "displayForm", "dateIssued", "languageTerm", "accessCondition"
    assert [mets.findtext(f".//{{*}}{name}") for name in names] == list((KEPT | {"language": "ger"}).values())
    places = mets.findall(".//{*}fileGrp[@USE='DEFAULT']//{*}FLocat[@LOCTYPE='URL']")
    assert [local(one.get(f"{XLINK}href")).exists() for one in places] == [True] * 4
    assert len(mets.findall("{*}structMap[@TYPE='LOGICAL']//{*}div")) == 1

    before = (bag / "data" / "mets.xml").read_bytes()
    export(lab.client, tmp_path, faust, template="{year}/{identifier}/{kind}/{number}")
    assert (bag / "data" / "mets.xml").read_bytes() == before, "the base URL need not be given again"


def test_its_pdf_has_the_blank_page_and_the_catalogue_data(lab, faust, tmp_path):
    [item] = export(lab.client, tmp_path, faust, format="pdf", template="{title}_{identifier}")
    assert item.file == "_b_Faust__b_ & _{year}__.__PPN 7#1.pdf"
    with pikepdf.open(tmp_path / item.file) as pdf:
        about = pdf.open_metadata()
        assert len(pdf.pages) == 4 and str(pdf.docinfo.Author) == KEPT["author"]
        assert [about[f"dc:{name}"] for name in ("title", "date")] == [BOOK["title"], ["1808"]]
    [planned] = lab.client.parcels(faust, Target(str(tmp_path)).id, "pdf").parcels
    assert not page_difference(replace(planned.contents, whole=None), planned), (
        "as an earlier release sent it"
    )
    assert "PASS" in check("verapdf", "--flavour", "2b", "--format", "text", tmp_path / item.file)


def test_an_incomplete_book_is_withheld_or_marked_until_it_is_whole(lab, tmp_path):
    batch, client = new_batch(lab), lab.client
    pages, held, forced, pdfs = lab.scan("feeder"), tmp_path / "held", tmp_path / "forced", tmp_path / "pdfs"
    options = {"mets": True, "bag": True, "iiif": True, "base_url": BASE}

    def marks():
        export(client, held, batch, **options)
        export(client, forced, batch, include_waiting=True, **options)
        [item] = export(client, pdfs, batch, format="pdf", include_waiting=True, again=True)
        bagit.Bag(str(forced / batch)).validate()
        paths = [forced / batch / name for name in ("bag-info.txt", "data/mets.xml", "data/manifest.json")]
        described = {"bagit.txt", "data/mets.xml", "data/manifest.json"} & set(files(held / batch))
        return len(described), {b"incomplete" in path.read_bytes() for path in [*paths, pdfs / item.file]}

    for page in pages[:3]:
        client.validate(page.id, "leaf")
    client.finish_batch(batch)
    assert marks() == (0, {True})
    client.open_batch(batch)
    client.validate(pages[3].id, "leaf")
    assert marks() == (0, {True})
    client.finish_batch(batch)
    assert marks() == (3, {False})
    bagit.Bag(str(held / batch)).validate()


def saved(lab, batch, name, content):
    """Save a file into a batch's subfolder, and wait until the batch's last page has it."""
    (lab.inbox / batch).mkdir(exist_ok=True)
    (lab.inbox / batch / name).write_bytes(content)
    wanted = hashlib.sha256(content).hexdigest()
    until(lambda: any(one.sha256 == wanted for page in lab.pages(batch=batch) for one in page.captures))
    lab.client.wait_idle()
    return lab.pages(batch=batch)[-1]


def shot(quality):
    Image.fromarray(paper.page("print", 1)).save(
        file := io.BytesIO(), "JPEG", dpi=(150, 150), quality=quality
    )
    return file.getvalue()


def test_a_book_is_incomplete_while_the_destination_lacks_a_retake(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    saved(lab, batch, "1.jpg", shot(60))
    export(lab.client, tmp_path, batch, mets=True, include_waiting=True)
    page = saved(lab, batch, "1.jpg", shot(90))
    lab.client.edit_pages([page.id], waived=True, checked=True)
    lab.client.finish_batch(batch)
    for again in False, True:
        export(lab.client, tmp_path, batch, again=again)
        assert ("lacks the new scan of 1 page" in (tmp_path / batch / "mets.xml").read_text()) is not again


def test_a_book_is_not_finished_while_a_file_of_it_is_half_written(lab):
    batch = new_batch(lab, pinned_class="leaf")
    (half := lab.inbox / batch / "2.jpg").parent.mkdir()
    half.write_bytes(shot(50)[:200])
    saved(lab, batch, "1.jpg", shot(55))
    with pytest.raises(AgentError, match=r"2\.jpg is not taken"):
        lab.client.finish_batch(batch)
    saved(lab, batch, "2.jpg", shot(50))
    assert lab.client.finish_batch(batch).pages == 2


def test_a_declared_resolution_changes_the_pdf_and_can_be_undone(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    page = saved(lab, batch, "1.jpg", shot(75))
    lab.client.finish_batch(batch)
    export(lab.client, tmp_path, batch, format="pdf", include_waiting=True)
    assert str(tmp_path) in run("report", "--batch", batch, "--state", lab.state).stdout
    lab.client.edit_batch(batch, dpi=400)
    assert [one.changed for one in lab.client.deliveries(batch)] == ["a page has another resolution"]
    assert lab.client.undo().act == f"Batch {batch}: dpi changed"
    lab.client.wait_idle()
    assert [(one.dpi, one.notes) for one in lab.client.page(page.id).captures] == [(150, [])]


def test_details_a_new_name_and_a_finish_are_undone(lab):
    batch, client = new_batch(lab), lab.client
    client.edit_batch(batch, title="Lenz")
    client.edit_batch(batch, new_name="Woyzeck", title="Woyzeck", year="1879")
    client.finish_batch("Woyzeck")
    assert [client.undo().act for _ in range(2)] == [
        "Batch Woyzeck: finished",
        "Batch Woyzeck: name, title, year changed",
    ]
    [now] = client.batches(batch).batches
    assert (now.state, now.book.title, now.book.year) == ("open", "Lenz", None)
    client.edit_batch(batch, new_name="Danton")
    client.open_batch(batch)
    assert client.undo().obstacle == f"There is a batch {batch} already."
    with pytest.raises(AgentError, match="identifier already"):
        client.edit_batch(batch, identifier="danton")


def test_a_renamed_batchs_files_follow_it(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    lab.scan("flatbed")
    lab.client.finish_batch(batch)
    export(lab.client, tmp_path, batch, bag=True, mets=True)
    lab.cli("batches", "rename", batch, "Werther")
    assert states(export(lab.client, tmp_path, "Werther")) == ["earlier"]
    assert [path.name for path in tmp_path.iterdir()] == ["Werther"]
    bagit.Bag(str(tmp_path / "Werther")).validate()
    assert 'LABEL="Werther"' in (tmp_path / "Werther" / "data" / "mets.xml").read_text()


@pytest.mark.parametrize(
    "edit", [{"new_name": "faust"}, {"identifier": "ppn 7#1"}, {"language": "German"}, {"title": "a\0"}]
)
def test_what_would_clash_or_mislead_is_refused(lab, faust, edit):
    with pytest.raises(AgentError, match=r"already|code such as|control character"):
        lab.client.edit_batch(new_batch(lab), **edit)


@pytest.mark.parametrize("options", [{"iiif": True}, {"base_url": "example.org"}, {"base_url": f"{BASE}?a"}])
def test_a_viewer_needs_a_plain_address(options):
    with pytest.raises(ValueError, match="base_url"):
        Target("/archive", **options)
