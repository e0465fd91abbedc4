"""A PDF of two people's payslips, entangled in every way. Each thing in it names its owner, or `Whole`."""

import pikepdf
from pikepdf import Array, Dictionary, Name

PEOPLE = "Anna", "Bert"


def payslips(path, *extras, locked=False):
    pdf = pikepdf.new()
    new, root = pdf.make_indirect, pdf.Root
    font = new(Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica))
    shared = new(Dictionary(Font=Dictionary(F=font), XObject={}, Pattern={}, Properties={}))
    pages = [pdf.add_blank_page(page_size=(200, 280)).obj for _ in PEOPLE]
    root.Pages.Resources = shared
    pay = new(Dictionary(T="pay", FT=Name.Tx, V="Bert pay", Kids=[]))
    month = new(Dictionary(T="month", FT=Name.Tx, V="May", Kids=[]))
    root.AcroForm = Dictionary(Fields=[pay, month], DA="/F 9 Tf", DR=shared)
    root.StructTreeRoot = new(Dictionary(Type=Name.StructTreeRoot, K=[]))
    root.OCProperties = Dictionary(OCGs=[], D=Dictionary(OFF=[]))
    root.Names = Dictionary(Dests=pikepdf.NameTree.new(pdf).obj)
    notes = [new(Dictionary(Subtype=Name.Text, Rect=[0] * 4, Contents=f"{one} note")) for one in PEOPLE]

    def drawing(text, **entries):
        return pdf.make_stream(text.encode(), BBox=[0, 0, 200, 280], **entries)

    for number, (page, who) in enumerate(zip(pages, PEOPLE, strict=True)):
        del page.Resources
        picture = pdf.make_stream(f"{who} picture".encode(), Subtype=Name.Image, Width=12, Height=1)
        picture.BitsPerComponent, picture.ColorSpace = 8, Name.DeviceGray
        picture.Metadata = pdf.make_stream(b"Whole history")
        shared.XObject[f"/I{number}"] = picture
        stamp = f"BT /F 8 Tf 90 60 Td ({who} stamp) Tj ET 50 0 0 9 9 70 cm /I{number} Do"
        shared.XObject[f"/S{number}"] = drawing(stamp, Subtype=Name.Form)
        tiles = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 200, "YStep": 280}
        pattern = drawing(f"BT /F 8 Tf 9 85 Td ({who} pattern) Tj ET", Resources=shared, **tiles)
        shared.Pattern[f"/P{number}"] = pattern
        shared.Properties[f"/L{number}"] = layer = new(Dictionary(Type=Name.OCG, Name=f"{who} layer"))
        root.OCProperties.OCGs.append(layer)
        root.OCProperties.D.OFF.append(layer)
        lines = "".join(f"({who} text, line {line} of {who * 3}) '" for line in range(8))
        content = f"BT /F 8 Tf 20 TL 15 270 Td {lines} ET /S{number} Do /OC /L{number} BDC 0 0 99 99 re f EMC"
        page.Contents = pdf.make_stream(f"{content} /Pattern cs /P{number} scn 0 80 99 19 re f".encode())
        page.PieceInfo = Dictionary(Editor="Whole draft")

        def widget(parent, bottom, page=page, **entries):
            box = [20, bottom, 90, bottom + 15]
            parent.Kids.append(new(Dictionary(Subtype=Name.Widget, Rect=box, F=4, P=page, **entries)))
            parent.Kids[-1].Parent = parent
            return parent.Kids[-1]

        def link(**entries):
            return Dictionary(Subtype=Name.Link, Rect=[0] * 4, **entries)

        script = Dictionary(S=Name.JavaScript, JS="Whole script")
        other, neighbour = pages[1 - number], PEOPLE[1 - number]
        pikepdf.NameTree(root.Names.Dests)[f"{neighbour} place"] = Array([other, Name.Fit])
        page.Annots = [
            widget(pay, 10, T=who, AA=Dictionary(C=script), **({} if number else {"V": "Anna pay"})),
            widget(month, 30),
            notes[number],
            Dictionary(Subtype=Name.Text, Rect=[0] * 4, Contents=f"{who} reply", IRT=notes[1 - number]),
            link(Dest=[other, Name.Fit]),
            link(A=Dictionary(S=Name.GoTo, D=f"{neighbour} place")),
            link(A=Dictionary(S=Name.URI, URI=f"{who} url", Next=script)),
        ]
        root.StructTreeRoot.K.append(new(Dictionary(S=Name.Figure, Pg=page, Alt=f"{who} portrait")))
        with pdf.open_outline() as outline:
            outline.root.append(pikepdf.OutlineItem(f"{who} bookmark", number))
    with pdf.open_metadata() as metadata:
        metadata["dc:title"] = "Whole payroll"
    for extra in extras:
        extra(pdf)
    pdf.save(
        path,
        encryption=locked and pikepdf.Encryption(owner="x", allow=pikepdf.Permissions(modify_other=False)),
    )
    return path


def attach(pdf):
    pdf.attachments["payroll.csv"] = b"Whole attachment"


def loosen(pdf):
    pdf.Root.AcroForm.Fields.append(pdf.make_indirect(Dictionary(T="total", FT=Name.Tx, V="Whole total")))


def sign(pdf):
    seal = Dictionary(ByteRange=[0, 1, 2, 3], Contents=b"Whole seal")
    pdf.Root.AcroForm.Fields.append(pdf.make_indirect(Dictionary(T="seal", FT=Name.Sig, V=seal)))


def everything_in(path):
    """A PDF's bytes, and all its objects and streams decompressed."""
    with pikepdf.open(path) as pdf:
        objects = [one for one in (*pdf.objects, pdf.trailer) if isinstance(one, pikepdf.Object)]
        streams = [one for one in objects if isinstance(one, pikepdf.Stream)]
        others = [one.stream_dict if isinstance(one, pikepdf.Stream) else one for one in objects]
        return b"".join(
            [
                path.read_bytes(),
                *(one.read_bytes() for one in streams),
                *(one.unparse(True) for one in others),
            ]
        )
