from importlib.util import find_spec
from typing import Annotated

from typer import Option

from afterwit.cli import common
from afterwit.errors import MissingExtraError
from afterwit.settings import Settings, settings_from

app = common.App()


@app.command()
@common.with_settings
def serve(
    settings: Settings,
    host: Annotated[str | None, Option(help="The address to listen on. Unset: 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(help="Unset: PORT, or 7860. 0 takes a free one.")] = None,
) -> None:
    """Start the web app, the proxy and the MCP endpoint, with the worker and nightly schedule."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "argon2", "nh3", "latex2mathml", "mcp"))):
        raise MissingExtraError("server", "The web app")
    from afterwit.server import serving

    settings = common.with_a_model(settings_from(settings, host=host, port=port))
    serving.serve(settings, lambda line: print(line, flush=True))
