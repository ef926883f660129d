"""Carries out a call together with the pictures and reports that it asks for."""

import os
from typing import Any

from pacbound.errors import InputError
from pacbound.options.flags import OUTPUT_FILES, Given, flag
from pacbound.workflows.commands import run


def execute(given: Given) -> Any:
    """The call's record. Paths are checked before the work, and written whatever the verdict."""
    paths = {name: given[name] for name in OUTPUT_FILES if name in given}
    if not paths:
        return run(given)
    from pacbound.workflows import saving

    for name, path in paths.items():
        saving.check_writable(path, flag(name))
    if len(set(map(os.path.realpath, paths.values()))) < len(paths):
        raise InputError("two reports have the same path; give each its own")
    given.protect(path for name, path in given.paths().items() if name not in paths)
    if "plot" in paths:
        from pacbound.render.plot import picture_format

        given.forbid("adaptive", reason="it shows the verdict only; drop --plot")
        picture_format(paths["plot"])
    record = run(given)
    contents = {name: _content(name, given, record) for name in paths}
    for name, path in paths.items():
        (saving.append if name == "markdown_file" else saving.save)(path, contents[name])
    return record


def _content(name: str, given: Given, record: Any) -> bytes:
    if name == "plot":
        from pacbound.render.plot import picture, picture_format
        from pacbound.workflows.charts import chart_of

        return picture(record, chart_of(given, record), picture_format(given["plot"]))
    from pacbound.render.formats import render
    from pacbound.render.junit import junit

    text = junit(record) if name == "junit_file" else render(record, name.removesuffix("_file"))
    return text.encode()
