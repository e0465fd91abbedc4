"""The process that runs Tesseract, which can neither be interrupted nor trusted not to crash.

It is run by path, with a tessdata folder, the languages and its parent's pid, and imports nothing of
ours. It answers each REQUEST and its grey pixels with a REPLY and the text in UTF-8.
"""

import os
import struct
import sys
import threading
import time

REQUEST = struct.Struct("<III")
"""Width, height and dpi."""
REPLY = struct.Struct("<dI")
"""CPU seconds spent, and the length of the text."""


def _die_with(parent: int) -> None:
    # The kernel's parent-death signal follows the thread that started us, which may end long before
    # its process does.
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)


def main(tessdata: str, languages: str, parent: str) -> None:
    threading.Thread(target=_die_with, args=(int(parent),), daemon=True).start()
    requests = sys.stdin.buffer
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the libraries print must not be taken for a reply

    import tesserocr

    # Tesseract's own layout analysis takes a dirty clipping for a picture, and then reads none of it.
    engine = tesserocr.PyTessBaseAPI(path=tessdata, lang=languages, psm=tesserocr.PSM.SPARSE_TEXT)
    # Trying each doubtful line again as white on black slows the very pages that are slowest.
    engine.SetVariable("tessedit_do_invert", "0")
    while header := requests.read(REQUEST.size):
        start = time.process_time()
        width, height, dpi = REQUEST.unpack(header)
        engine.SetImageBytes(requests.read(width * height), width, height, 1, width)
        engine.SetSourceResolution(dpi)
        text = engine.GetUTF8Text().encode()
        engine.Clear()
        replies.write(REPLY.pack(time.process_time() - start, len(text)) + text)
        replies.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
