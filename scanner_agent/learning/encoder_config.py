"""Which pretrained image encoder a station uses, if any."""

from contextlib import suppress

from msgspec.structs import replace

from scanner_agent.domain.records import Setup
from scanner_agent.features.encoder import model
from scanner_agent.features.page import EncoderOptions
from scanner_agent.store import events
from scanner_agent.store.evidence import encoder_options
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable


def with_encoder(setup: Setup, configured: str | None) -> Setup:
    """The setup with the folder that the environment names, or else this one, and with what it holds now."""
    folder, sha256 = model.named_by_environment() or configured or None, None
    with suppress(Unavailable):
        sha256 = model.open_encoder(EncoderOptions(folder)).about.sha256
    return replace(setup, encoder=folder, encoder_sha256=sha256)


def adopt(store: Store, configured: str | None) -> None:
    """Check the encoder and store the result, at a start or reload.

    Any change has the examples learnt again.
    """
    with store.transaction():
        setup = with_encoder(store.setup, configured)
        if setup != store.setup:
            store.setup = setup
            store.db.changed(events.ExamplesChanged())


def problem(setup: Setup) -> str | None:
    """A warning if an encoder is named but not used."""
    return (why := obstacle(setup)) and f"Pages are judged without the encoder. {why}"


def obstacle(setup: Setup) -> str | None:
    """Why an encoder that is named cannot serve in this process."""
    if setup.encoder is None:
        return None
    try:
        model.open_encoder(encoder_options(setup))
    except Unavailable as error:
        return str(error)
    return None if setup.encoder_sha256 else "It is ready now: restart or reload the daemon."
