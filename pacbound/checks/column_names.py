"""What a statement calls the mean of a column of scores or losses."""

import re

from pacbound.errors import quoted

#: Up to three words that begin with a letter, such as cost, exact_match or "answer relevancy".
_WORDS = r"[^\W\d_][^\W_]+(?:[ _-][^\W_]+){0,2}"
_LONGEST = 40
#: These say whether a row is right. They name no quantity.
_VERDICTS = r"(?:is[ _-]?)?(?:correct|passed|pass|ok|right|wrong|failed|resolved)"
#: These would not read as a noun after "mean".
_NO_NOUN = r"(?:mean|avg|average|is|has|was)(?:[ _-].*)?"


def mean_of_column(column: str | None, result_kind: str) -> str:
    """Return the noun for a column's mean. Without a telling name, it is that of its kind.

    A name that would not read as part of the sentence is quoted, so that it cannot pass for one.

    >>> mean_of_column("cost", "loss"), mean_of_column(None, "score")
    ('mean cost', 'mean score')
    >>> mean_of_column("cost ($)", "loss")
    "mean of 'cost ($)'"
    """
    name = (column or "").strip()
    if not name or re.fullmatch(_VERDICTS, name, re.IGNORECASE):
        return f"mean {result_kind}"
    is_plain = len(name) <= _LONGEST and re.fullmatch(_WORDS, name)
    if is_plain and not re.fullmatch(_NO_NOUN, name, re.IGNORECASE):
        return f"mean {name}"
    return f"mean of {quoted(name, _LONGEST)}"
