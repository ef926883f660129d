"""The samples_*.jsonl files of lm-evaluation-harness. Their records need no reshaping."""

from collections.abc import Collection, Sequence

from pacbound.errors import FileError
from pacbound.readers.objects.rows import Fields, Origin
from pacbound.readers.table import Log

_NOT_METRICS = frozenset(
    {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
    | {"doc_hash", "prompt_hash", "target_hash"}
)


def is_sample(keys: Collection[str]) -> bool:
    """Whether these are the keys of a logged sample."""
    return "doc_id" in keys and ("filtered_resps" in keys or "resps" in keys)


def metrics_of(record: Fields) -> list[str]:
    """The metrics that a sample names. Older logs name none."""
    named = record.get("metrics")
    return [name for name in named if isinstance(name, str)] if isinstance(named, list) else []


def log_of(origin: Origin, columns: Sequence[str], metrics: Sequence[str]) -> Log | None:
    """What the log says of its rows, or None if the columns are not those of such a log."""
    if not is_sample(columns):
        return None
    names = metrics or [name for name in columns if name.partition(".")[0] not in _NOT_METRICS]
    scores = tuple(name for name in names if name in columns)
    if not scores:
        raise FileError(f"{origin.name} holds no metrics: run lm_eval without --predict_only")
    return Log(
        tool="lm-evaluation-harness",
        scores=scores,
        default_score=scores[0] if len(names) == 1 else None,
        example=("doc_id",),
        variants=("filter",) if "filter" in columns else (),
    )


def refuse_summary(name: str, document: Fields) -> None:
    """Refuse the results_*.json that lies beside the samples."""
    if {"results", "configs", "versions"} <= document.keys():
        raise FileError(
            f"{name} holds only the averages of lm-evaluation-harness: "
            "give a samples_*.jsonl file, which --log_samples writes"
        )
