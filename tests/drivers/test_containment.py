"""A grown file stands in for its earlier state only if it stores all of that again."""

import numpy as np
import pikepdf
import pytest
from PIL import Image

from scanner_drivers.files.containment import contains


def save(path, *seeds, **options):
    first, *others = (
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (40, 30), np.uint8)) for seed in seeds
    )
    first.save(path, save_all=True, append_images=others, **{"title": "scan"} | options)
    return path


@pytest.mark.parametrize("suffix", [".pdf", ".tif"])
def test_a_file_that_is_written_anew_with_more_pages(tmp_path, suffix):
    earlier = save(tmp_path / f"a{suffix}", 1, 2)
    assert contains(save(tmp_path / f"b{suffix}", 1, 2, 3), earlier)
    for seeds in [(1,), (1, 4, 3), (2, 1, 3)]:
        assert not contains(save(tmp_path / f"b{suffix}", *seeds), earlier)
    (tmp_path / f"b{suffix}").write_bytes(earlier.read_bytes()[:50])
    assert not contains(tmp_path / f"b{suffix}", earlier)


def test_a_pdf_that_is_appended_to(tmp_path):
    earlier, later = save(tmp_path / "a.pdf", 1), tmp_path / "b.pdf"
    later.write_bytes(earlier.read_bytes())
    assert contains(save(later, 2, append=True), earlier)
    assert not contains(save(tmp_path / "c.pdf", 1, 2, 3), later), "its first revision would be lost"


@pytest.mark.parametrize("hidden", ["attachment", "note", "title"])
def test_what_a_pdf_holds_and_does_not_show_counts(tmp_path, hidden):
    def with_it(path, text):
        with pikepdf.open(path, allow_overwriting_input=True) as pdf:
            if hidden == "attachment":
                pdf.attachments["bill.xml"] = text.encode()
            elif hidden == "note":
                pdf.pages[0].Annots = [pikepdf.Dictionary(Contents=text, P=pdf.pages[0].obj)]
            else:
                pdf.docinfo["/Title"] = text
            pdf.save()
        return path

    earlier = with_it(save(tmp_path / "a.pdf", 1), "50 euros")
    assert not contains(save(tmp_path / "b.pdf", 1, 2), earlier)
    assert not contains(with_it(save(tmp_path / "b.pdf", 1, 2), "60 euros"), earlier)
    assert contains(with_it(save(tmp_path / "b.pdf", 1, 2), "50 euros"), earlier)


def test_the_tags_of_a_tiff_count(tmp_path):
    assert not contains(save(tmp_path / "b.tif", 1, 2), save(tmp_path / "a.tif", 1, description="Box 3"))
