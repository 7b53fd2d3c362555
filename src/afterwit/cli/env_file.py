from pathlib import Path


def load_env_file() -> None:
    """`.env` in the working folder. What the environment sets already stands."""
    if (path := Path(".env")).is_file():
        from io import StringIO

        from dotenv import load_dotenv

        from afterwit.text.decoding import MEGABYTE, read_text

        load_dotenv(stream=StringIO(read_text(path, MEGABYTE)), interpolate=False)
