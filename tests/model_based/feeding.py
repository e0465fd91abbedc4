"""The actions that bring paper and files. Each yields a line for every step that it takes.

The paper is never ambiguous: wherever the station does not judge the places in a stack, a separator or a
label stands between any two letters.
"""

from tests.harness import until
from tests.model_based import paper
from tests.model_based.operating import give_class, say_same

TURNS = 0, 0, 0, 90, 180, 270


def _stack(shift, two_sided=False, letters=(1, 1, 2), follows=False):
    """The sides of a few letters, in reading order. With `follows`, another's page comes before them."""
    rng, sides, codes = shift.rng, [], ["separator", "separator", "pale", "labelled"]
    marks = {"manual": codes, "stacks": rng.choice((codes, ["none"])), "auto": codes + ["none"] * 6}[
        shift.split
    ]
    for _ in range(rng.choice(letters)):
        owner = shift.new_owner()
        mark = rng.choice(marks) if sides or follows else "none"
        sheets = [(mark, "blank")] if mark in ("separator", "pale") else []
        for _ in range(rng.choice((1, 1, 2))):
            usual = [("print", "print"), ("print", "blank"), ("print", "blank"), ("blank", "print")]
            sheets.append(rng.choice(usual[: 4 if two_sided or len(sheets) > 1 else 3]))
        if mark == "labelled":
            sheets[0] = "labelled", "blank"
        sides += [shift.new_side(owner, kind) for sheet in sheets for kind in sheet[: 1 + two_sided]]
    return sides


def _expect_in_order(shift, sides, turn=0):
    shift.sequences.append(list(sides))
    shift.upright.update(sides if turn == 0 else [])


# The scanner


def feed(shift):
    """A stack, which may jam, hold a sheet twice, or be overtaken by a file."""
    if shift.jam:
        return
    rng, station = shift.rng, shift.station
    source, turn = rng.choice(("feeder", "feeder", "duplex")), rng.choice(TURNS)
    per_sheet = 2 if source == "duplex" else 1
    sides = _stack(shift, two_sided=source == "duplex")
    _expect_in_order(shift, sides, turn)
    mishap, place = rng.choice(("", "", "jam", "slow", "twice")), rng.randrange(len(sides))
    sheet = place - place % per_sheet
    if mishap == "twice":
        sides[sheet:sheet] = sides[sheet : sheet + per_sheet]
    station.load(sides, turn, {place: mishap} if mishap in ("jam", "slow") else None)
    calls = len(station.scanner.log)
    run = shift.client.scan(source)
    line = f"{source} {sides}, turned {turn}"
    if mishap == "slow":
        until(lambda: "fault slow" in station.scanner.log[calls:])
        line += f"; while {sides[place]} is scanned, {_send_letters(shift)}"
    station.daemon.wait(run, "failed" if mishap == "jam" else "done")
    if mishap == "jam":
        shift.jam = source, sides[sheet:], turn
        line += f"; it jams at {sides[place]}"
    shift.expect(sides[:place] if mishap == "jam" else sides)
    yield line


def reload(shift):
    if shift.jam:
        source, sides, turn = shift.jam
        shift.station.load(sides, turn)
        shift.station.daemon.wait(shift.client.scan(source))
        shift.expect(side for side in sides if not shift.passes[side])
        shift.jam = None
        yield f"reload {sides}"


def scan_on_the_glass(shift):
    if not shift.jam:
        side, turn = shift.new_side(shift.new_owner()), shift.rng.choice(TURNS)
        shift.station.load([side], turn)
        shift.station.daemon.wait(shift.client.scan("flatbed"))
        shift.expect([side])
        _expect_in_order(shift, [side], turn)
        yield f"glass {side}, turned {turn}"


def insert(shift):
    """A forgotten sheet goes before a page of its letter."""
    pages = [page for page in shift.in_documents(shift.batches[-1]) if shift.side_of(page).is_printed]
    pages = [page for page in pages if page == shift.original(shift.side_of(page)) and not page.blank]
    if pages and not shift.jam:
        anchor = shift.rng.choice(pages)
        side = shift.new_side(shift.side_of(anchor).owner)
        shift.station.load([side])
        shift.station.daemon.wait(shift.client.scan("flatbed", before=anchor.id))
        shift.expect([side])
        shift.said.get(anchor.id, {}).pop("cut", None)  # it passes to the new page
        yield f"insert {side} before {shift.label(anchor)}"
        listed = [shift.side_of(page) for page in shift.pages]
        assert shift.pages[listed.index(side) + 1].id == anchor.id


def edit_before_it_is_judged(shift):
    if not shift.jam:
        side, blank = shift.new_side(shift.new_owner()), shift.rng.random() < 0.5
        shift.station.load([side])
        run = shift.client.scan("feeder")
        [page] = until(lambda: shift.client.pages(job=run.job).pages)
        shift.client.edit_pages([page.id], blank=blank, force=True)
        shift.said[page.id] = {"blank": blank}
        shift.station.daemon.wait(run)
        shift.expect([side])
        yield f"feeder [{side}], and at once blank={blank}"


def refeed(shift):
    """The listed sheets come in any order and any way round, and a stranger may be among them."""
    if shift.jam:
        return
    pages = [page for page in shift.in_documents(shift.batches[-1]) if not (page.file or page.blank)]
    pages = [page for page in pages if shift.side_of(page).is_printed]
    if pages and not shift.client.refeed_list(shift.batches[-1]):
        yield give_class(shift, shift.rng.choice(pages), "precious")
    if groups := shift.client.refeed_list(shift.batches[-1]):
        group, turn = shift.rng.choice(groups), shift.rng.choice((0, 90, 180, 270))
        sides = [shift.side_of(shift.page(page)) for page in group.pages[:3]]
        if shift.rng.random() < 0.3:
            sides.append(shift.new_side(shift.new_owner()))
            shift.expect(sides[-1:])
        shift.rng.shuffle(sides)
        shift.station.load(sides, turn)
        shift.station.daemon.wait(shift.client.refeed(group.protocol, "feeder", shift.batches[-1]))
        yield f"re-feed {sides}, turned {turn}"


# The watched folder


def _send(shift, name, sides, new=None, **options):
    data = paper.as_pdf(sides, **options) if name.endswith(".pdf") else paper.as_tiff(sides, **options)
    checksum = shift.station.send(name, data, sides)
    shift.awaited[checksum, len(sides) - 1] = list(new or sides)
    return f"file {name} {sides} {options or ''}"


def _send_letters(shift):
    sides = _stack(shift)
    _expect_in_order(shift, sides)
    kinds = [("tif", {}), ("tif", {}), ("pdf", {}), ("pdf", {"bookmarks": True}), ("pdf", {"signed": True})]
    suffix, options = shift.rng.choice(kinds)
    name = f"scan{next(shift.names):03}.{suffix}"
    shift.growing = None if options else (name, sides)
    return _send(shift, name, sides, **options)


def _send_one_side(shift):
    """The fronts of a new stack, or the backs of one that waits. Names may or may not say whose they are."""
    rng = shift.rng
    if shift.backs and rng.random() < 0.7:
        name, sides = shift.backs.pop(rng.randrange(len(shift.backs)))
        return _send(shift, name.format(next(shift.names)), sides[1::2][::-1])
    sides, number = _stack(shift, two_sided=True, letters=(1,)), next(shift.names)
    names = f"{sides[0].owner}{number}-SIDE.tif", f"SIDE/{sides[0].owner}{number}.tif", "SIDE/scan{:03}.tif"
    name = f"double-sided/{rng.choice(names)}"
    _expect_in_order(shift, sides[::2])
    shift.backs_of[sides[0]] = sides[-1]
    shift.backs.append((name.replace("SIDE", "backs"), sides))
    return _send(shift, name.replace("SIDE", "fronts").format(number), sides[::2])


def send_file(shift):
    yield _send_letters(shift)


def send_fronts_or_backs(shift):
    for _ in range(shift.rng.choice((1, 2, 4))):
        yield _send_one_side(shift)


def grow_file(shift):
    if shift.growing:
        name, sides = shift.growing
        sides.append(shift.new_side(sides[-1].owner))
        yield _send(shift, name, sides, new=sides[-1:]) + "has grown"


def send_better_scan(shift):
    """A page of any batch comes again, perhaps with other letters, and the operator says which it is."""
    pages = [page for page in shift.in_documents() if shift.side_of(page).is_printed]
    if not pages or shift.jam:
        return
    earlier = [page for page in pages if page.batch_name != shift.batches[-1]]
    side = shift.side_of(shift.rng.choice(shift.rng.choice((pages, earlier or pages))))
    others = _stack(shift, letters=(0, 1), follows=True)
    _expect_in_order(shift, others)
    name, known = f"scan{next(shift.names):03}.tif", {page.id for page in shift.pages}
    yield _send(shift, name, [side, *others], dpi=2 * paper.DPI)
    for page in shift.pages:
        if page.id not in known and shift.side_of(page) == side:
            yield say_same(shift, page)


def restart(shift):
    """Files may come while the daemon is down."""
    shift.station.daemon.stop()
    sends = shift.rng.choice(([], [_send_letters], [_send_one_side] * 4))
    lines = [send(shift) for send in sends]
    shift.station.daemon.start()
    yield "; ".join(["restart", *lines])
