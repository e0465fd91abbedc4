"""The command that gets the pretrained image encoder. It is the only one that uses the internet."""

import hashlib
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import Json
from scanner_agent.domain.errors import AgentError

app = typer.Typer()
encoder = typer.Typer(no_args_is_help=True, help="The pretrained image encoder, which helps to sort mail.")
app.add_typer(encoder, name="encoder")

MODEL = "google/siglip-base-patch16-224"
_REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
"""The model's revision that was measured. It is pinned so that all stations get the same vectors."""
_NEEDED = ("huggingface_hub", "onnx", "safetensors")


@encoder.command()
def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Where to put it.")],
    source: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="NAME|FOLDER",
            help="A SigLIP model on Hugging Face, or a folder with its config.json and model.safetensors.",
        ),
    ] = MODEL,
    state: Annotated[Path | None, typer.Option(hidden=True)] = None,
    as_json: Json = False,
) -> None:
    """Get the encoder, and convert it. If DIR has it already, nothing is done."""
    from scanner_agent.features.encoder.model import read_folder
    from scanner_models.judge import Unavailable

    folder, local = folder.expanduser().absolute(), Path(source).expanduser()
    model = options.path_text(local.absolute()) if local.is_dir() else source
    try:
        fetched = read_folder(folder).about.model != model
    except Unavailable:
        fetched = True
    if fetched:
        if not all(map(find_spec, _NEEDED)):
            advice = "in scanner-agent's checkout, run `pip install '.[encoder,encoder-fetch]'`"
            raise AgentError("failed", f"Fetching needs more packages: {advice}.")
        folder.mkdir(parents=True, exist_ok=True)  # before the download, in case it cannot be made
        _convert(local if local.is_dir() else _download(source), model, folder)
    name = options.path_text(folder)
    text = f"{name} {'now' if fetched else 'already'} holds {model}. Name it in learning.encoder to use it."
    output.show({"folder": name, "model": model, "fetched": fetched}, as_json, text)


def _download(name: str) -> Path:
    """Download a model's files into the hub's own cache, from which a second try resumes.

    Returns their folder.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    from scanner_agent.features.encoder.siglip import SETTINGS, WEIGHTS

    if name.startswith(("/", ".", "~")):
        raise AgentError("failed", f"There is no folder {name}.")
    revision = _REVISION if name == MODEL else None
    try:
        for file in (SETTINGS, WEIGHTS):
            output.note(f"Downloading {file} of {name}")
            path = huggingface_hub.hf_hub_download(name, file, revision=revision)
    except Exception as error:  # those of its HTTP library come through as they are
        advice = "Without the internet, copy the model's two files into a folder, and give that to --from."
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise AgentError("failed", f"{name} cannot be downloaded ({cause}). {advice}") from None
    return Path(path).parent


def _convert(weights: Path, model: str, folder: Path) -> None:
    import msgspec

    from scanner_agent.features.encoder.model import ABOUT, GRAPH, EncoderInfo
    from scanner_agent.features.encoder.siglip import Conversion
    from scanner_agent.store.files import durably

    try:
        conversion = Conversion(weights)
        print(f"Converting its {conversion.layers} layers", file=sys.stderr, flush=True)
        with output.progress("Converting", conversion.layers) as advance:
            graph = conversion.run(advance)
    except ValueError as error:
        raise AgentError("failed", f"{model} cannot be converted: {error}.") from None
    with durably(folder / GRAPH) as file:
        file.write(graph)
    with durably(folder / ABOUT) as file:
        file.write(msgspec.json.encode(EncoderInfo(model, hashlib.sha256(graph).hexdigest())))
