"""What to call a destination that the configuration does not name."""

from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store
from scanner_agent.wire import destinations
from scanner_drivers.paths import path_text


def unnamed(store: Store, batch: int, destination: str) -> str:
    """The path of a folder that a batch went to. Only the user who exported there has that, so for any other
    user's daemon it is called after its operator.
    """
    if path := destinations.recall(destination):
        return path_text(path)
    delivery = Ledger(store).one(batch=batch, destination=destination)
    folder = f"folder {destination[:6]}"
    return f"{delivery.operator}'s {folder}" if delivery and delivery.operator else folder
