"""A mailroom's pages, in words that OCR can read."""

from collections.abc import Iterator
from random import Random

from scanner_drivers.simulator.drawing import words
from scanner_drivers.simulator.drawing.canvas import A4, CENTRE, LEFT, RIGHT, Canvas, Font
from scanner_drivers.simulator.drawing.cursive import sign

_LEFT, _RIGHT = 24.0, 186.0
_BLACK = (24, 24, 28)
_BRANDS = [(28, 62, 128), (134, 30, 36), (26, 96, 72), _BLACK]
_TRADES = ["Supplies Ltd", "Engineering", "& Partners", "Insurance", "Logistics", "Printing Works"]
_MONTHS = ["January", "March", "April", "June", "September", "November"]
_GOODS = [
    "Copy paper",
    "Toner cartridge",
    "Delivery",
    "Archive boxes",
    "Repair work",
    "Envelopes",
    "Desk lamp",
]
_TOPICS = ["Budget review", "Office move", "Holiday schedule", "Safety training", "Quarterly targets"]
_LETTER_SENTENCES = [
    "Thank you for your letter, which reached us last week.",
    "We are pleased to confirm the terms that we discussed by telephone.",
    "I am writing to ask whether you could send us further details.",
    "Please find enclosed a copy of the agreement for your records.",
    "We regret the delay and hope that it has caused you no trouble.",
    "Should you have any questions, do not hesitate to contact me.",
    "We value your custom and look forward to hearing from you.",
    "I would be grateful for your reply before the end of the month.",
]
_MEMO_SENTENCES = [
    "All staff are asked to attend the meeting in the main conference room.",
    "Heads of department should submit their figures by Friday.",
    "The new procedure takes effect at the start of next month.",
    "Please pass this information on to your teams.",
    "The committee has reviewed the proposal and approved the first phase.",
    "An agenda will be circulated in advance.",
    "Action items from the last meeting remain open.",
]


def letter(canvas: Canvas, rng: Random) -> None:
    font, name = _font(rng), words.person(rng)
    _letterhead(canvas, rng, rng.choice([LEFT, CENTRE, RIGHT]))
    y = _lines(canvas, rng.uniform(56, 66), [name, *_address(rng)], font)
    canvas.text(_RIGHT, y + 4, _date(rng), font, 4, RIGHT)
    y = _lines(canvas, y + 16, [f"Dear {name},"], font)
    y = _body(canvas, rng, y + 4, _LETTER_SENTENCES, font)
    y = _lines(canvas, y, [rng.choice(["Yours sincerely,", "Yours faithfully,", "Kind regards,"])], font)
    sender = words.person(rng)
    sign(canvas, rng, sender, _LEFT + 2, y + 8)
    canvas.colour(_BLACK)
    _lines(canvas, y + 19, [sender], font)


def invoice(canvas: Canvas, rng: Random) -> None:
    font = _font(rng)
    _letterhead(canvas, rng, LEFT)
    canvas.text(_RIGHT, 56, "INVOICE", "Helvetica-Bold", rng.uniform(8, 11), RIGHT)
    canvas.text(_RIGHT, 65, f"Invoice number {rng.randint(1000, 99999)}", font, 4, RIGHT)
    canvas.text(_RIGHT, 71, _date(rng), font, 4, RIGHT)
    y = _lines(canvas, 58, ["Bill to:", words.person(rng), *_address(rng)], font) + rng.uniform(12, 24)
    canvas.colour((226, 229, 234))
    canvas.box(_LEFT, y - 6, _RIGHT, y + 3)
    canvas.colour(_BLACK)
    _row(canvas, y, ["Description", "Quantity", "Unit price", "Amount"], "Helvetica-Bold")
    total = 0.0
    for goods in rng.sample(_GOODS, rng.randint(3, len(_GOODS))):
        count, price = rng.randint(1, 24), rng.randint(150, 9000) / 100
        y, total = y + 10, total + count * price
        _row(canvas, y, [goods, str(count), f"{price:.2f}", f"{count * price:.2f}"], font)
        canvas.line([(_LEFT, y + 3.5), (_RIGHT, y + 3.5)], 0.15)
    _row(canvas, y + 14, ["", "", "Subtotal", f"{total:.2f}"], font)
    _row(canvas, y + 21, ["", "", "Tax 20%", f"{total * 0.2:.2f}"], font)
    _row(canvas, y + 30, ["", "", "Total due", f"{total * 1.2:.2f}"], "Helvetica-Bold")
    account = f"Bank account {rng.randint(10**7, 10**8 - 1)}. Please quote the invoice number."
    _lines(canvas, 262, [f"Payment is due within {rng.choice([14, 30, 60])} days.", account], font)


def memo(canvas: Canvas, rng: Random) -> None:
    font, y, align = _font(rng), rng.uniform(28, 38), rng.choice([LEFT, CENTRE])
    canvas.colour(_BLACK)
    heading = rng.choice(["MEMORANDUM", "INTERNAL MEMO", "OFFICE MEMORANDUM"])
    canvas.text(_LEFT + align * (_RIGHT - _LEFT), y, heading, "Helvetica-Bold", 8, align)
    fields = {
        "To:": "All staff",
        "From:": words.person(rng),
        "Date:": _date(rng),
        "Subject:": rng.choice(_TOPICS),
    }
    y += 8
    for field, value in fields.items():
        y += 8
        canvas.text(_LEFT, y, field, "Helvetica-Bold", 4)
        canvas.text(_LEFT + 24, y, value, font, 4)
    canvas.line([(_LEFT, y + 6), (_RIGHT, y + 6)], 0.5)
    y = _body(canvas, rng, y + 18, _MEMO_SENTENCES, font)
    _lines(canvas, y + 4, [f"cc: {words.person(rng)}"], font)


def _further_page(canvas: Canvas, rng: Random, kind: str, font: Font) -> None:
    """A later page of a document: the rest of an invoice's table, or more prose."""
    canvas.colour(_BLACK)
    y = rng.uniform(26, 34)
    if kind == "invoice":
        _row(canvas, y, ["Details of delivery", "Quantity", "Unit price", "Amount"], "Helvetica-Bold")
        for _ in range(rng.randint(6, 20)):
            y, count, price = y + 10, rng.randint(1, 24), rng.randint(150, 9000) / 100
            _row(canvas, y, [rng.choice(_GOODS), str(count), f"{price:.2f}", f"{count * price:.2f}"], font)
            canvas.line([(_LEFT, y + 3.5), (_RIGHT, y + 3.5)], 0.15)
    else:
        for _ in range(rng.randint(1, 2)):
            y = _body(canvas, rng, y, _LETTER_SENTENCES if kind == "letter" else _MEMO_SENTENCES, font)


def document(kind: str, seed: int, pages: int) -> Iterator[Canvas]:
    """The pages of one piece of mail. Every other sender numbers them."""
    font, rng = _font(Random(f"{kind} {seed}")), Random(f"{kind} {seed}")
    for number in range(1, pages + 1):
        canvas = Canvas(A4, skew=Random(f"{seed} {number}").uniform(-0.4, 0.4))
        if number == 1:
            {"letter": letter, "invoice": invoice, "memo": memo}[kind](canvas, rng)
        else:
            _further_page(canvas, rng, kind, font)
        if seed % 2:
            canvas.text(_RIGHT, 284, f"Page {number} of {pages}", font, 3.5, RIGHT)
        yield canvas


def _font(rng: Random) -> Font:
    return rng.choice(["Times-Roman", "Helvetica", "Courier"])


def _date(rng: Random) -> str:
    return f"{rng.randint(1, 28)} {rng.choice(_MONTHS)} {rng.randint(2015, 2025)}"


def _address(rng: Random) -> list[str]:
    return [f"{rng.randint(1, 180)} {words.place(rng)} {rng.choice(['Road', 'Street'])}", words.place(rng)]


def _letterhead(canvas: Canvas, rng: Random, align: float) -> None:
    x = _LEFT + align * (_RIGHT - _LEFT)
    canvas.colour(rng.choice(_BRANDS))
    firm = f"{words.place(rng)} {rng.choice(_TRADES)}"
    canvas.text(x, 27, firm, rng.choice(["Times-Bold", "Helvetica-Bold"]), 7.5, align)
    canvas.text(x, 34, ", ".join(_address(rng)), "Helvetica", 3.3, align)
    canvas.line([(_LEFT, 39), (_RIGHT, 39)], rng.uniform(0.2, 0.8))
    canvas.colour(_BLACK)


def _lines(canvas: Canvas, y: float, lines: list[str], font: Font) -> float:
    for line in lines:
        canvas.text(_LEFT, y, line, font, 4)
        y += 5.6
    return y


def _body(canvas: Canvas, rng: Random, y: float, sentences: list[str], font: Font) -> float:
    left = rng.sample(sentences, len(sentences))
    for _ in range(rng.randint(2, 3)):
        text = " ".join([left.pop(), left.pop(), words.sentence(rng)])
        y = _lines(canvas, y, list(words.wrap(text, font, 4, _RIGHT - _LEFT)), font) + 4
    return y


def _row(canvas: Canvas, y: float, cells: list[str], font: Font) -> None:
    for cell, x, align in zip(
        cells, (_LEFT + 2, 118, 152, _RIGHT - 2), (LEFT, RIGHT, RIGHT, RIGHT), strict=True
    ):
        canvas.text(x, y, cell, font, 4, align)
