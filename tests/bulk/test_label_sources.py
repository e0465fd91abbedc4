import unicodedata

import pytest

from scanner_agent.bulk.label_sources import LabelError, LabelledFile, labelled_files

ACCENTED = unicodedata.normalize("NFD", "boîte 1/été.tif")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def read(folder, text):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return labelled_files(folder / "labels.csv")


def test_a_folder_is_shuffled_the_same_way_each_time(tmp_path):
    names = [f"{label}/box/{number}.PNG" for label in ("map", "print") for number in range(10)]
    touch(tmp_path, *names, "index.csv", "loose.png", "map/Thumbs.db", ".trash/a.png")
    files = labelled_files(tmp_path)
    assert set(files) == {LabelledFile(tmp_path / name, name.split("/")[0]) for name in names}
    assert files == labelled_files(tmp_path)
    assert {file.label for file in files[:10]} == {"map", "print"}


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nz.tif,print\nboîte 1/été.tif,old map\n",
        "\ufeffFile;LABEL\r\nz.tif;print\r\n;\r\n\r\nboîte 1\\été.tif;old map\r\n;\r\n",
        'sep=;\nSpring "batch, 2;;\n\nlabel;note;file\nprint;"a;\nb";z.tif\n"old\nmap";;.\\boîte 1\\été.tif',
        "\tfile \t label\r\tz.tif \tprint\r\tfile\tlabel\r\tBOÎTE 1/Été.TIF\t old\xa0 map\r",
        'file, label\n"z.tif", "print"\n"boîte 1/été.tif", "old map",,\n',
        "file,label\nC:\\Users\\me\\z.tif,print\nC:\\Users\\me\\boîte 1\\été.tif,old map\n",
    ],
)
def test_a_csv_as_spreadsheets_save_it(tmp_path, text):
    touch(tmp_path, "z.tif", ACCENTED)
    assert read(tmp_path, text) == [
        LabelledFile(tmp_path / "z.tif", "print"),
        LabelledFile(tmp_path / ACCENTED, "old map"),
    ]


def test_absolute_and_missing_files_are_kept(tmp_path):
    touch(tmp_path, "a.tif")
    files = read(tmp_path, f"file,label\n{tmp_path}/a.tif,x\ngone.tif,y\n{'n' * 300},z")
    assert [file.path for file in files] == [tmp_path / name for name in ("a.tif", "gone.tif", "n" * 300)]


def test_one_file_is_never_taken_for_another(tmp_path):
    touch(tmp_path, "1.tif", "ab.tif", "AB.tif")
    files = read(tmp_path, "file,label\nD:\\one\\1.tif,x\nD:\\two\\1.tif,y\nAb.tif,z")
    assert not any(file.path.exists() for file in files)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no header row"),
        ("name,class\na.tif,map", "no header row with the columns 'file' and 'label'"),
        ("file,label\n,\n", "lists no files"),
        ("title\nfile,label\na.tif,map\n\nb.tif\n", "line 5: b.tif has no label"),
        ("file,label\n,map", "line 2: the label map has no file"),
        ("file,label\na, b.tif,map", "line 2 has more cells"),
        ('file,label\na.tif,"map\nb.tif,map\n', "line 2 is not valid CSV"),
        ("file,label,Label\na.tif,map,print", "two 'file' or two 'label'"),
        (b"PK\3\4\x81\x8d\xff a workbook", "is not Unicode text"),
        ("file,label\na.tif,map\nb.tif,Größe".encode("cp1252"), "Save it as 'CSV UTF-8'"),
        (b"file,label\na.tif,#N/A", "line 2: a.tif has the spreadsheet's error #N/A"),
    ],
)
def test_mistakes_are_named(tmp_path, text, reason):
    with pytest.raises(LabelError, match=reason):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_unicode_is_read_with_or_without_a_byte_order_mark(tmp_path, encoding, newline):
    text = f"file;label{newline}été.tif;乐 Größe{newline}"
    assert read(tmp_path, text.encode(encoding)) == [LabelledFile(tmp_path / "été.tif", "乐 Größe")]


def test_a_folder_name_that_is_no_text_keeps_its_bytes_in_the_label(tmp_path):
    touch(tmp_path, "caf\udce9/a.png", "caf\udce8/a.png")
    assert {file.label for file in labelled_files(tmp_path)} == {r"caf\xe9", r"caf\xe8"}


def test_a_source_without_labels(tmp_path):
    touch(tmp_path, "loose.png")
    with pytest.raises(LabelError, match="no images in subfolders"):
        labelled_files(tmp_path)
    with pytest.raises(LabelError, match="No such file"):
        labelled_files(tmp_path / "gone.csv")
