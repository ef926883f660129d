"""Finds and reads a gate's TOML configuration."""

import os
import re
import tomllib
from typing import Any

from pacbound.errors import FileError
from pacbound.readers.files.text import decode

DEFAULT_FILES = ("pacbound.toml", "pyproject.toml")
_TOP_KEYS = {"check", "confidence", "delta", "simultaneous", "defaults", "ledger"}
MAX_BYTES = 16 * 2**20
# The memory that tomllib needs grows with the square of a key's parts, and each dot is a table.
MAX_KEY_PARTS = 32
MAX_KEY_DOTS = 100_000

# A string that never closes is matched as far as it goes, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#.*+"
)
_DOTTED = re.compile(r"(?<![\w-])[\w-]++(?:[ \t]*+\.[ \t]*+[\w-]++)++(?P<ends_key>[ \t]*+[=\]])?")


def read_config(path: str | None) -> tuple[str, dict[str, Any]]:
    """Return the file's name and its settings, or refuse a file that cannot be read as TOML.

    In a pyproject.toml the settings are under [tool.pacbound].
    """
    path = path or next(filter(os.path.lexists, DEFAULT_FILES), None)
    if path is None:
        raise FileError("there is no pacbound.toml or pyproject.toml here; write one, or name it")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise FileError(f"{path} is over 16 MiB; name the gate's TOML configuration")
        text = decode(data, path)
        _check_keys(text, path)
        document = tomllib.loads(text)
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}; check the path") from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is not valid TOML: {error}; mend that line") from None
    if "tool" not in document and os.path.basename(path) != "pyproject.toml":
        return path, document
    tools = document.get("tool")
    settings = tools.get("pacbound") if isinstance(tools, dict) else None
    if not isinstance(settings, dict):
        raise FileError(f"{path} has no [tool.pacbound]; add it, with [[tool.pacbound.check]]")
    # A [[check]] that lacks its prefix would otherwise never run.
    if stray := document.keys() & _TOP_KEYS:
        raise FileError(f"{path} has {min(stray)} outside [tool.pacbound]; move it in there")
    return path, settings


def _check_keys(text: str, path: str) -> None:
    """Refuse dotted keys that would fill the memory, wherever they stand."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "x" + "\n" * found[0].count("\n"), text)
    total = 0
    for dotted in _DOTTED.finditer(bare):
        dots = dotted[0].count(".")
        total += dots if dotted["ends_key"] else 0
        if dots >= MAX_KEY_PARTS:
            line = bare.count("\n", 0, dotted.start()) + 1
            raise FileError(
                f"{path}, line {line} has a key of more than {MAX_KEY_PARTS} dotted parts; "
                "shorten it"
            )
        if total > MAX_KEY_DOTS:
            raise FileError(f"{path} has more than {MAX_KEY_DOTS:,} dots in its keys; split it")
