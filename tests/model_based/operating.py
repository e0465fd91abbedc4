"""The operator's actions. Questions get true answers, and edits are made at random."""

from functools import partial

from scanner_agent import AgentError
from tests.paper import master

CLASSES = "plain", "plain", "precious", "other"
REFUSALS = "conflict", "invalid", "not-found", "unconfirmed"


def _is_granted(request, *args, **fields):
    try:
        request(*args, **fields)
    except AgentError as error:
        if error.code not in REFUSALS:
            raise
        return False
    return True


def _edit(shift, page, force=False, **edit):
    granted = _is_granted(shift.client.edit_pages, [page.id], force=force, **edit)
    if granted:
        shift.said.setdefault(page.id, {}).update(edit)
    return f"edit {shift.label(page)} {edit}" + ("" if granted else ", refused")


def give_class(shift, page, label):
    documents = shift.client.all_documents(page.batch_name)
    lead = next((one.lead for one in documents if page.id in one.pages), None) or page.id
    if not _is_granted(shift.station.daemon.validate, page, label):
        return f"validate {shift.label(page)} as {label}, refused"
    classes = shift.read_classes()
    shift.said.setdefault(lead, {})["class"] = classes[classes[label].merged_into or label].id
    return f"validate {shift.label(page)} as {label}"


def say_same(shift, page):
    original = shift.original(shift.side_of(page))
    if not _is_granted(shift.client.same_page, page.id, original.id):
        return _edit(shift, page, force=True, discarded=True)
    shift.said.setdefault(page.id, {})["discarded"] = True
    return f"{shift.label(page)} is the same as page {original.id}"


# Questions


def _true_answers(shift, page):
    side, reasons, edit = shift.side_of(page), set(page.reasons), partial(_edit, shift, page, force=True)
    answers = []
    if "boundary" in reasons:
        before = shift.side_of(shift.page(page.boundary.previous))
        answers.append(partial(edit, cut=before.owner != side.owner))
    if side.is_separator:
        return [*answers, partial(edit, separator=True)]
    if page.id != shift.original(side).id:
        return [*answers, partial(edit, discarded=True), partial(say_same, shift, page)]
    if "maybe-blank" in reasons:
        answers.append(partial(edit, blank=not side.is_printed))
    elif reasons & {"unmatched", "maybe-same"} and page.cut is None:
        answers.append(partial(edit, cut=True))
    elif reasons & shift.dismissible:
        answers.append(partial(edit, checked=True))
    elif reasons - {"boundary", "blurred"} or (page.state in ("review", "audit") and not reasons):
        answers.append(partial(give_class, shift, page, "answered"))
    if page.refeed or "blurred" in reasons:
        answers.append(partial(edit, waived=True))
    return answers


def answer(shift, batch=None):
    if pages := shift.waiting(batch):
        yield shift.rng.choice(_true_answers(shift, shift.rng.choice(pages)))()


def pair_files(shift):
    """Fronts get their own backs, if those have come and the station has not paired them."""
    files = {shift.side_of(shift.page(min(file.pages))): file for file in shift.status.unpaired}
    for side, fronts in files.items():
        if backs := files.get(shift.backs_of.get(side)):
            granted = _is_granted(shift.client.pair_files, fronts=fronts.pages[0], backs=backs.pages[0])
            yield f"pair {fronts.file} with {backs.file}" + ("" if granted else ", refused")


def keep_file_apart(shift):
    if shift.status.unpaired:
        file = shift.rng.choice(shift.status.unpaired)
        shift.client.keep_apart(file.pages[0])
        yield f"keep {file.file} apart"


def answer_all(shift, batch):
    yield from pair_files(shift)
    for _ in range(10 * len(shift.pages) + 1):
        if not shift.waiting(batch):
            return
        yield from answer(shift, batch)
    raise AssertionError(f"The questions never end: {shift.waiting(batch)}")


# Edits


def _any_page(shift):
    """A page in a document, as a list of one or none."""
    pages = shift.in_documents()
    return shift.rng.sample(pages, min(1, len(pages)))


def _looks_blank(shift, page):
    """The station calls no page blank while it is unpaired, but the operator sees that it is."""
    if page.state != "unpaired":
        return page.blank
    return shift.said.get(page.id, {}).get("blank", not shift.side_of(page).is_printed)


def _neighbours(shift, page, step):
    """The pages from the next one in that direction to the first with content."""
    pages = shift.in_documents(page.batch_name)[::step]
    for other in pages[[one.id for one in pages].index(page.id) + 1 :]:
        yield other
        if not _looks_blank(shift, other):
            break


def discard(shift):
    """Any page may go, a separator too. Nothing is forced, so this never joins two owners."""
    if pages := [page for page in shift.pages if page.state != "discarded"]:
        yield _edit(shift, shift.rng.choice(pages), discarded=True)


def bring_back(shift):
    discarded = [page for page in shift.pages if page.state == "discarded"]
    if pages := [page for page in discarded if not shift.original(shift.side_of(page))]:
        yield _edit(shift, shift.rng.choice(pages), discarded=False)


def mark_blank(shift):
    for page in _any_page(shift):
        if not shift.side_of(page).is_separator:
            yield _edit(shift, page, blank=not page.blank)


def cut(shift):
    for page in _any_page(shift):
        yield _edit(shift, page, force=True, cut=True)


def join(shift):
    for page in _any_page(shift):
        after = _neighbours(shift, page, 1) if _looks_blank(shift, page) else []
        shift.join(
            [page, *_neighbours(shift, page, -1), *(one for one in after if one.document == page.document)]
        )
        yield _edit(shift, page, force=True, cut=False)


def move(shift):
    """The page joins the document of the page that it is put before."""
    for page in _any_page(shift):
        anchor = shift.rng.choice(shift.in_documents(page.batch_name))
        if anchor == page or not _is_granted(shift.client.move_page, page.id, before=anchor.id, force=True):
            return
        steps = (-1, 1) if _looks_blank(shift, anchor) else ()
        around = [one for step in steps for one in _neighbours(shift, anchor, step)]
        shift.join([page, anchor, *(one for one in around if one.document == anchor.document)])
        side = shift.side_of(page)
        shift.sequences = [[one for one in sequence if one != side] for sequence in shift.sequences]
        for said in shift.said.values():
            said.pop("cut", None)  # a move hands cuts on, to keep the documents whole
        yield f"move {shift.label(page)} before {shift.label(anchor)}"
        assert shift.pages[shift.pages.index(shift.page(page.id)) + 1].id == anchor.id


def put_upright(shift):
    for page in _any_page(shift):
        side, turn = shift.station.shown_by(master(page))
        if shift.is_first_of_its_side(page):
            shift.upright.add(side)
        yield _edit(shift, page, rotation=-turn % 360)


# Teaching


def validate(shift):
    for page in _any_page(shift):
        if not shift.side_of(page).is_separator:
            yield give_class(shift, page, shift.rng.choice(CLASSES))


def withdraw(shift):
    if pages := [page for page in shift.pages if page.state == "validated"]:
        page = shift.rng.choice(pages)
        shift.client.withdraw([page.id], "content")
        shift.said.setdefault(page.id, {})["class"] = None
        yield f"withdraw {shift.label(page)}"


def learn(shift):
    shift.client.learn()
    yield "learn"


def change_classes(shift):
    client, name = shift.client, shift.rng.choice(CLASSES)
    changes = {
        "merge": lambda: client.merge_classes([name, "other"], "other", force=True),
        "split": lambda: client.split_class(name, [f"{name} a", f"{name} b"], force=True),
        "deactivate": lambda: client.deactivate_class(name, force=True),
        "reactivate": lambda: client.reactivate_class(name),
    }
    change = shift.rng.choice([*changes, "reactivate", "reactivate"])
    granted = _is_granted(changes[change])
    shift.read_classes()
    yield f"{change} class {name}" + ("" if granted else ", refused")
