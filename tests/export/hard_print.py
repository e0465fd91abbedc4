"""Ordinary mail that Tesseract alone misreads, with the words that stand on it."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

GOODS = ["Candles", "Copper", "Flour", "Hinges", "Lantern", "Mustard", "Paper", "Ribbon", "Timber", "Wire"]


def font(name, dpi, points=10):
    return ImageFont.truetype(f"{name}.ttf", points * dpi / 72)


def _amount(rng, most=4000):
    return f"{rng.uniform(1, most):.2f}"


def _table(seed, dpi, face, grounds, inks, ruled=False):
    """Rows of an invoice, whose grounds and inks take turns."""
    rng, page = random.Random(seed), Image.new("RGB", (5 * dpi, 3 * dpi), (250, 250, 247))
    draw, words = ImageDraw.Draw(page), []
    draw.text(
        (0.4 * dpi, 0.2 * dpi), "Please pay for these goods within thirty days.", "black", font(face, dpi)
    )
    for row, goods in enumerate(rng.sample(GOODS, 6)):
        top, cells = (0.7 + 0.3 * row) * dpi, (str(rng.randint(10_000, 99_999)), goods, _amount(rng))
        box = 0.3 * dpi, top, 4.7 * dpi, top + 0.3 * dpi
        draw.rectangle(box, grounds[row % len(grounds)], "black" if ruled else None, dpi // 100)
        for left, cell in zip((0.4, 1.6, 3.6), cells, strict=True):
            draw.text((left * dpi, top + 0.15 * dpi), cell, inks[row % len(inks)], font(face, dpi), "lm")
            if ruled:
                draw.line([((left - 0.1) * dpi, top), ((left - 0.1) * dpi, box[3])], "black", dpi // 100)
        words += cells
    return page, words


def white_on_dark(seed, dpi, face):
    ground = [(10, 10, 10), (150, 30, 40), (70, 140, 200), (120, 120, 120)][seed % 4]
    return _table(seed, dpi, face, [ground, None, None], ["white", "black", "black"], ruled=seed % 2)


def shaded_rows(seed, dpi, face):
    ground = [(150, 150, 150), (250, 110, 180), (90, 170, 250), (130, 130, 130)][seed % 4]
    return _table(seed, dpi, face, [ground, None], ["black"], ruled=seed % 2)


def in_shadow(seed, dpi, face):
    page, words = _table(seed, dpi, face, [None], ["black"])
    down, across = np.indices((page.height, page.width)) / dpi
    light = np.interp(down + 0.2 * (seed % 3 - 1) * across, (1.2, 1.5), (0.9, 0.4))
    return Image.fromarray((np.asarray(page) * light[..., None]).astype(np.uint8)), words


def till_receipt(seed, dpi, face):
    """In fixed-pitch type, with the decimal points under one another."""
    rng, page = random.Random(seed), Image.new("L", (3 * dpi, 4 * dpi), 245)
    amounts = [_amount(rng, 20) for _ in range(14)]
    for row, amount in enumerate(amounts):
        line = f"{rng.choice(GOODS).upper():<18}{amount:>8}"
        ImageDraw.Draw(page).text((0.2 * dpi, (0.4 + 0.21 * row) * dpi), line, 30, font(face, dpi))
    return page, amounts


LETTERS = {
    "heb": [
        "תודה רבה על המכתב ששלחת אלינו בשבוע שעבר",
        "אנחנו נשלח את הסחורה ביום ראשון בבוקר",
        "אפשר לשלם במשרד שלנו עד סוף החודש הבא",
    ],
    "ara": [
        "نشكركم على رسالتكم التي وصلت في الشهر الماضي",
        "سوف نرسل البضاعة يوم الخميس في الصباح",
        "يمكن الدفع في المكتب قبل نهاية السنة",
    ],
    "deu": [
        "Wir danken Ihnen für die Bestellung und",
        "bitten Sie, die Gebühren bis zum Ende",
        "des Monats auf das Konto zu überweisen.",
    ],
}
ASIAN = {
    "jpn": ["お支払期限は2024年4月30日です", "「請求書」をPDFで送付いたします"],
    "chi_sim": ["请在2024年5月31日之前支付人民币3500元", "感谢您一直以来对我们公司的支持"],
    "kor": ["안녕하세요 고객님께 청구서를 보내드립니다", "결제 기한은 다음 달 말일까지입니다"],
}


def asian_letter(language):
    """At 200 dpi. Raises OSError without Noto's fonts."""
    page, face = Image.new("L", (1000, 500), 248), ImageFont.truetype("NotoSansCJK-Regular.ttc", 34)
    for row, line in enumerate(ASIAN[language] * 3):
        ImageDraw.Draw(page).text((80, 80 + 56 * row), line, 20, face)
    return page


def letter(language, times=1, dpi=200):
    page, face = Image.new("L", (5 * dpi, (1 + times) * dpi), 250), font("DejaVuSans", dpi, 12)
    for row, line in enumerate(LETTERS[language] * times):
        ImageDraw.Draw(page).text((2.5 * dpi, (0.5 + 0.3 * row) * dpi), line, 20, face, "mm")
    return page
