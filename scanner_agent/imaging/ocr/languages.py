"""Noticing that a page is in a language or script that OCR was not told to read."""

import re
import statistics
from collections import Counter
from contextlib import suppress

from scanner_agent.domain.reading import Paragraph
from scanner_agent.imaging.geometry import Pixels
from scanner_agent.imaging.ocr.engine import OcrOptions, detect_script, package_of
from scanner_models.judge import Unavailable

_COMMON_WORDS = {
    "eng": "the and of to that with you your for this are have will from please we our is be it",
    "deu": "der die das und ist nicht mit den dem von sie wir ihre ihnen ein eine auf bitte sehr zum bis im",
    "fra": "le les des et est vous nous votre pour dans une du qui sur avec pas au aux cette de la en que",
    "spa": "el los las y del por para con una su sus usted muy se al es como esta de la en que",
    "ita": "il di che per della non sono gli alla nel delle dei si vostro questa una con del la le",
    "por": "os as do da dos das em um uma com ao seu sua pelo pela para de que por se",
    "nld": "het een van wij uw niet voor met zijn op te dat naar bij wordt deze de en is",
    "swe": "och att som till av inte har ett kan ska vid din er det med den vi en",
    "dan": "og af til ikke har et kan skal ved din jeres efter det med den vi en er at som for",
    "pol": "nie na jest oraz dla od przez prosimy z w do po jak tym lub ze",
    "tur": "ve bir bu ile olarak daha gibi olan kadar sonra veya ancak her",
    "fin": "ja on ei se ovat tai kun jos mukaan sen voi ole joka kanssa",
}
"""Words without accents, so that they are read rightly in any language that is written in Latin letters."""
_LANGUAGE_OF_WORDS = {language: set(words.split()) for language, words in _COMMON_WORDS.items()}
_LEAST_WORDS, _LEAST_SHARE = 5, 0.12
"""A page is plainly in a language if it has so many of its common words, and they make this share of it."""

_LANGUAGES_OF_SCRIPTS = {
    "Arabic": "ara fas urd pus snd uig",
    "Bengali": "ben asm",
    "Cyrillic": "rus ukr bul srp mkd bel kaz kir tgk mon tat aze_cyrl uzb_cyrl",
    "Devanagari": "hin mar nep san",
    "Greek": "ell grc",
    "Han": "chi_sim chi_tra jpn chi_sim_vert chi_tra_vert jpn_vert",
    "Hebrew": "heb yid",
    "Japanese": "jpn jpn_vert chi_sim chi_tra",
    "Kannada": "kan",
    "Korean": "kor kor_vert",
    "Malayalam": "mal",
    "Tamil": "tam",
    "Telugu": "tel",
    "Thai": "tha",
}
"""By Tesseract's names. The first language of each is the one that is suggested."""
_POORLY_READ, _LEAST_TOKENS = 0.6, 20
"""The script is looked at only if the median confidence is under this, and of at least so many words."""
_CLEAR_SCRIPT, _SHARING_SIGNS = 2.0, ("Han", "Japanese", "Korean")
"""The lead that a script needs, unless it is among those that share signs, and so never lead by much."""


def missing_language(paragraphs: list[Paragraph], gray: Pixels, dpi: int, options: OcrOptions) -> str | None:
    """Tesseract's code for the language of these words and their picture, if `options` plainly lack it."""
    words = [word for lines in paragraphs for line in lines for word in line.words]
    if language := _by_common_words(" ".join(word.text for word in words)):
        return None if language in options.languages else language
    if len(words) < _LEAST_TOKENS or statistics.median(word.confidence for word in words) > _POORLY_READ:
        return None
    with suppress(Unavailable):  # without its data for scripts, Tesseract still reads
        script, lead = detect_script(gray, dpi, options) or ("", 0.0)
        languages = _LANGUAGES_OF_SCRIPTS.get(script, "").split()
        is_clear = lead > _CLEAR_SCRIPT or script in _SHARING_SIGNS
        if languages and is_clear and not set(languages) & set(options.languages):
            return languages[0]
    return None


def _by_common_words(text: str) -> str | None:
    words = Counter(re.findall(r"[^\W\d_]+", text.lower()))
    counts = {one: sum(words[word] for word in common) for one, common in _LANGUAGE_OF_WORDS.items()}
    best = max(counts, key=counts.__getitem__)
    is_plain = len(_LANGUAGE_OF_WORDS[best] & words.keys()) >= _LEAST_WORDS
    return best if is_plain and counts[best] >= _LEAST_SHARE * words.total() else None


def advice(language: str) -> str:
    """What to do about pages in a missing language."""
    return (
        f"run `apt install {package_of(language)}`, and add '{language}' to `ocr.languages` in the "
        "configuration or to `batches open --languages`"
    )
