"""Readings of several models: on the same examples, or on different ones."""

from collections.abc import Iterator, Sequence

from pacbound.doubts import Doubt
from pacbound.errors import FileError
from pacbound.messages import Setting
from pacbound.rows.block import Block
from pacbound.rows.differences import Subtractor
from pacbound.rows.pairing import Pairing, PairingById, PairingByPosition
from pacbound.rows.pairing_keys import check_same_metric, check_same_tasks, keyed_blocks
from pacbound.rows.reading import Reading
from pacbound.rows.result_files import ResultFiles


class AlignedReading(Reading):
    """Its blocks are the first model's. Their `models` are each model's rows of those examples."""

    def __init__(self, *models: ResultFiles) -> None:
        logs = [model.first_file().table.log for model in models]
        self._by_id = "id" in models[0].first_file().roles or all(logs)
        self._has_questions = all(log and log.question for log in logs)
        for other, log in zip(models[1:], logs[1:], strict=True):
            if not self._by_id and bool(log) != bool(logs[0]):
                problem = f"only one of {models[0].name} and {other.name} is a log"
                raise FileError(f"{problem}; pair the rows with ", Setting("id"))
            check_same_metric(models[0], other)
        self._pairings: list[Pairing] = []
        super().__init__(*models)

    def _unwatched_blocks(self) -> Iterator[Block]:
        self._pairings = [self._pairing_with(other) for other in self.models[1:]]
        for block in keyed_blocks(self.first, self._by_id, self._has_questions):
            found = [pairing.partners(block) for pairing in self._pairings]
            partners = [one for one in found if one is not None]
            if len(partners) == len(found):
                yield self._combined([block._replace(pairing_keys=None), *partners])
        for pairing, other in zip(self._pairings, self.models[1:], strict=True):
            pairing.finish()
            check_same_tasks(self.first, other)

    def _combined(self, models: Sequence[Block]) -> Block:
        return models[0]._replace(models=models)

    def _pairing_with(self, other: ResultFiles) -> Pairing:
        blocks = keyed_blocks(other, self._by_id, self._has_questions)
        if self._by_id:
            return PairingById(self.first, other, blocks, self._has_questions)
        return PairingByPosition(self.first, other, blocks)

    def _paired_by(self) -> str | None:
        file = self.first.first_file()
        if "id" in file.roles:
            return file.table.columns[file.roles["id"]]
        return file.table.log.example[-1] if file.table.log else None

    def _own_doubts(self) -> list[Doubt]:
        return [doubt for pairing in self._pairings for doubt in pairing.doubts]

    def _own_notices(self) -> list[str]:
        notices = []
        if not self._by_id and len(self.options.model_columns) < 2:
            notices.append("Rows are paired by position. If their order may differ, give --id.")
        if self.first.files[0].table.format == "memory" or self.options.model_columns:
            return notices
        for other in self.models[1:]:
            if _digests(other) == _digests(self.first):
                notices.append(
                    f"{self._both(other)} are identical, byte for byte. Check their names."
                )
        return notices

    def _both(self, other: ResultFiles) -> str:
        return f"{self.first.name} and {other.name}"


class PairedReading(AlignedReading):
    """Its examples are a new model's loss less a baseline's."""

    def __init__(self, new: ResultFiles, baseline: ResultFiles) -> None:
        super().__init__(new, baseline)
        self._subtractor = Subtractor(has_labels=new.options.grading != "predictions")

    def _combined(self, models: Sequence[Block]) -> Block:
        return self._subtractor.differences(*models)

    def _both(self, other: ResultFiles) -> str:
        return "The two files"


class UnpairedReading(Reading):
    """Its examples are those of two models, each of which is a group."""

    def __init__(self, new: ResultFiles, baseline: ResultFiles, groups: tuple[str, str]) -> None:
        baseline.names = new.names  # So that a cluster in both is noticed.
        for model, group in zip((new, baseline), groups, strict=True):
            model.options = model.options._replace(group=group)
        check_same_metric(new, baseline)
        super().__init__(new, baseline)

    @property
    def name(self) -> str:
        return " and ".join(model.name for model in self.models)

    def _unwatched_blocks(self) -> Iterator[Block]:
        yield from super()._unwatched_blocks()
        new, baseline = self.models
        check_same_tasks(new, baseline)
        are_files = new.files[0].table.format != "memory" and not self.options.model_columns
        if are_files and set(_digests(new)) & set(_digests(baseline)):
            raise FileError("both models have a file with the same content; check the two names")


def _digests(model: ResultFiles) -> list[str | None]:
    return [file.table.sha256() for file in model.files]
