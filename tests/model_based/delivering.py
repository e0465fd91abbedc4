"""The actions that end batches, deliver them and prune them."""

from tests.model_based import invariants
from tests.model_based.operating import answer_all


def open_batch(shift):
    shift.split = (
        shift.rng.choice(("manual", "stacks", "auto", "auto")) if shift.station.is_mailroom else "manual"
    )
    name = f"batch-{next(shift.names):03}"
    shift.client.open_batch(name, split=shift.split)
    shift.batches.append(name)
    shift.backs, shift.growing = [], None
    yield f"open {name} with --split {shift.split}"


def _counts(job):
    return {state: count for state, count in job.result.items() if count}


def _is_for_a_pruned_page(job):
    """Whether an export failed because a file can be neither made again nor replaced."""
    return "was pruned" in job.message or "only copy of a pruned capture" in job.message


def export(shift, batch=None, again=None):
    batch = batch or shift.rng.choice(shift.batches)
    again = shift.rng.random() < 0.5 if again is None else again
    job = shift.client.wait(shift.client.export("out", batch, again).job)
    shift.exported.add(batch)
    yield f"export {batch}, again={again}: {_counts(job)}"
    if job.state == "done":
        assert shift.station.is_mounted, "the destination was made anew"
        invariants.an_export_is_whole_or_shows_in_status(shift, batch, job.result)
    else:
        assert not shift.station.is_mounted or _is_for_a_pruned_page(job), job


def end_the_day(shift):
    """Finish the batch, mostly with all its questions answered, and open the next."""
    batch = shift.batches[-1]
    if shift.jam or len(shift.in_documents(batch)) < 3:
        return
    shift.client.finish_batch(batch, force=True)
    yield f"finish {batch}"
    yield from open_batch(shift)
    if shift.rng.random() < 0.8:
        yield from catch_up(shift, batch)


def catch_up(shift, batch=None):
    batch = batch or shift.rng.choice(shift.batches)
    yield from answer_all(shift, batch)
    yield from export(shift, batch, again=True)


def pass_the_hour(shift):
    if shift.station.is_mailroom and shift.station.is_mounted and shift.waiting():
        shift.station.let_mail_wait(0)
        job = shift.client.wait(shift.client.export("out").job)
        shift.exported.update(shift.batches)
        shift.station.let_mail_wait(60)
        yield f"an hour passes, and the mail is exported: {_counts(job)}"
        assert job.state == "done" or _is_for_a_pruned_page(job), job


def prune(shift):
    if len(shift.batches) > 1:
        shift.may_prune_left_out = shift.rng.random() < 0.5
        job = shift.station.daemon.wait(shift.client.prune(left_out=shift.may_prune_left_out))
        yield f"prune, left_out={shift.may_prune_left_out}: {job.result['files']} files"


def consume(shift):
    if shift.station.has_consumer:
        shift.station.consume()
        yield "the consumer takes the PDFs"


def unmount(shift):
    if shift.station.is_mounted:
        shift.station.unmount()
        shift.was_unmounted = True
        yield "the destination vanishes"


def mount(shift):
    if not shift.station.is_mounted:
        shift.station.mount()
        yield "the destination is back"
