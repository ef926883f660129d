"""An option has two spellings: --max-risk 3% on the command line, and max_risk='3%' in Python."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pacbound.errors import quoted
from pacbound.messages import Message, Phrase, Spelt
from pacbound.options.option import Flag

# What a message quotes is a user's text or another program's flag, and must stay as it is.
_QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""
_NUMBER = r"-?[\d.]*\d(?:e-?\d+)?"
_NAME = (
    r"(?<=--trust )[a-z-]+|(?<=--metric )(?:mae|auc|p\d+)|(?<=--cluster )\w+(?=,)"
    r"|(?<=add --id )\w+|(?<=add --label )(?!and )\w+"
)
_VALUE = rf"""(?:{_NUMBER}%?|[A-Z]+|'[^']*'|[\w.]+=[^\s,;]+|{_NAME})(?![\w=])"""


def keyword(spelling: str) -> str:
    """Return the keyword for a key or column that is named like a long flag."""
    return "_".join(spelling.lower().replace("-", " ").split())


def as_key(name: str) -> str:
    """Return a keyword as a gate's configuration spells it, such as max-risk."""
    return name.replace("_", "-")


def suggestion(name: str, known: Sequence[str]) -> str:
    """Return the fix for a name that is not among the known ones."""
    import difflib

    close = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"


def as_typed(flag: Flag, value: object) -> Spelt:
    """Return a flag with a value that a user gave, shortened to fit in a message."""
    if value is None or (not flag.metavar and value is True):
        return Spelt(str(flag), flag.in_python())
    words = value if isinstance(value, list | tuple) else [value]
    command_line = " ".join([str(flag), *map(_word, words[:4])])
    return Spelt(command_line, f"{flag.name}={_literal(value)}")


def in_python(message: Message, flags: Sequence[Flag], keywords: Mapping[str, object]) -> str:
    """Return the library's spelling of a message, even of flags that are in its plain text.

    `keywords` are those of the call that failed.
    """
    return "".join(
        part.in_python() if isinstance(part, Phrase) else _respelt(part, flags, keywords)
        for part in message.parts
    )


def _respelt(message: str, flags: Iterable[Flag], keywords: Mapping[str, object]) -> str:
    known = {str(flag): flag for flag in flags}
    given = {
        str(as_typed(flag, value)): f"{flag.name}={_literal(value)}"
        for flag in known.values()
        if (value := keywords.get(flag.name)) is not None
    }
    # A file may be named like a flag.
    given |= {path: path for path in keywords.values() if isinstance(path, str) and "--" in path}
    message = re.sub(
        r"`pacbound ([a-z-]+)[^`]*`", lambda m: f"`help(pacbound.{keyword(m[1])})`", message
    ).replace("run `help(", "see `help(")

    def respelt(match: re.Match[str]) -> str:
        flag = known.get(match["flag"] or "")
        if match[0] in given or flag is None:
            return given.get(match[0], match[0])
        if not flag.metavar:
            return f"{flag.name}=True{match['values']}"
        values = [word if word.isupper() else _literal(word) for word in match["values"].split()]
        if not values:
            return f"`{flag.name}`"
        return f"{flag.name}=" + (f"({', '.join(values)})" if values[1:] else values[0])

    value = "|".join([_VALUE, *(rf"{word}\b" for flag in known.values() for word in flag.choices)])
    whole = [rf"{re.escape(text)}(?![\w-])" for text in sorted(given, key=len, reverse=True)]
    any_flag = rf"(?<![\w/.-])(?P<flag>--[a-z-]+)(?!\w)(?P<values>(?: (?:{value})){{0,2}})"
    return re.sub("|".join([*whole, _QUOTED, any_flag]), respelt, message)


def _word(value: object) -> str:
    if isinstance(value, int) and abs(value) >= 10**300:
        return "(a huge number)"
    word = str(value)
    return word if word.isprintable() and 0 < len(word) <= 60 else quoted(word)


def _literal(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_literal, value[:4]))}{', ...' if value[4:] else ''})"
    is_text = isinstance(value, str) and not re.fullmatch(rf"{_NUMBER}|'.*'", value)
    return quoted(value) if is_text else _word(value)
