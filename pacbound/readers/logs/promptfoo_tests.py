"""Tells which of promptfoo's results are of one test, and which are of one prompt."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pacbound.doubts import Doubt, Unknown
from pacbound.readers.objects.rows import Fields
from pacbound.readers.objects.values import cell_text, count_of, digest_of, object_at

# These differ between the repeats of one test, which would then count as several.
_RUN_VARIABLES = {"__evalId", "__evalStepId", "__repeatIndex", "_conversation", "sessionId"}


@dataclass
class Step:
    """Where one result stands in its run."""

    #: promptIdx, which numbers the pairs of a provider and a prompt.
    pair: int
    prompt_label: str
    provider: str
    #: testIdx, which is new for each repeat.
    test_index: int
    #: repeatGroupId and repeatIndex. Empty in older versions, and for a test that ran once.
    group: str
    repeat: str
    variables: Fields
    #: The same for all repeats of a test, once `identify_tests` has run.
    test: str
    #: Whether the test is meant for only some prompts or providers.
    is_restricted: bool


def step_of(result: Fields) -> Step:
    """Return what tells a result from the others."""
    provider = object_at(result, "provider")
    case = object_at(result, "testCase")
    variables = _without_run_variables(object_at(result, "vars"))
    lasting_case = {
        **case,
        **{key: _without_run_variables(object_at(case, key)) for key in ("vars", "metadata")},
    }
    label = object_at(result, "prompt").get("label") or result.get("promptId")
    return Step(
        pair=count_of(result["promptIdx"]),
        prompt_label=cell_text(label or result["promptIdx"]),
        provider=cell_text(provider.get("label") or provider.get("id") or result.get("provider")),
        test_index=count_of(result["testIdx"]),
        group=cell_text(result.get("repeatGroupId")),
        repeat=cell_text(result.get("repeatIndex")),
        variables=variables,
        test=digest_of([variables, lasting_case]),
        is_restricted=any(case.get(key) is not None for key in ("providers", "prompts")),
    )


def prompt_numbers(steps: Sequence[Step]) -> list[int]:
    """Return the number of each step's prompt, which is the same on every provider."""
    pairs = [(step.pair, step.provider, step.prompt_label) for step in steps]
    uses: Counter[tuple[str, str]] = Counter()
    prompts: dict[tuple[str, int], int] = {}
    numbers = {}
    for pair, provider, label in sorted(set(pairs)):
        # Two prompts may share a label, and two providers a name. They must not be pooled.
        uses[provider, label] += 1
        prompt = label, uses[provider, label]
        numbers[pair, provider, label] = prompts.setdefault(prompt, len(prompts))
    return [numbers[pair] for pair in pairs]


def identify_tests(name: str, steps: Sequence[Step], repeats: int) -> Iterator[Doubt]:
    """Mend `test` where a result's content does not identify it, and yield any doubt left.

    `repeats` is how often the run repeats each test.
    """
    fix = "give the output of one run of a current promptfoo"
    if not _split_tests_without_vars(steps):
        cause = f"{name} has results without vars, so its tests cannot be told from their repeats"
        fix = "give each test its vars, and run it without `PROMPTFOO_STRIP_TEST_VARS`"
        yield Doubt("hidden-repeats", cause, fix, Unknown())
    elif not _join_repeat_groups(steps):
        cause = f"{name} joins several runs, so its repeatGroupId does not tell the repeats"
        yield Doubt("hidden-repeats", cause, fix, Unknown())
    elif repeats > 1 and not any(step.group for step in steps):
        runs = Counter((step.pair, step.test) for step in steps)
        if min(runs.values()) < repeats:
            cause = f"{name} ran each test {repeats} times, but fewer results have the same vars"
            yield Doubt("hidden-repeats", cause, fix, Unknown())


def _split_tests_without_vars(steps: Sequence[Step]) -> bool:
    """Tell tests without vars apart, and return False if some may be repeats after all.

    Averaging different tests could hide failures.
    """
    alike: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if not step.variables:
            alike[step.test].append(step)
    is_certain = True
    for members in alike.values():
        if len({step.group or step.test_index for step in members}) > 1:
            is_certain &= all(step.group for step in members)
            for step in members:
                step.test = digest_of([step.test, step.group or step.test_index])
    return is_certain


def _join_repeat_groups(steps: Sequence[Step]) -> bool:
    """Make each group of repeats one test, and return False if a group's name was reused.

    A hook may give each repeat fresh vars.
    """
    groups: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.group:
            groups[step.group].append(step)
    is_certain = True
    for group, members in groups.items():
        if len({step.test for step in members}) == 1:
            continue
        if len({(step.pair, step.repeat) for step in members}) < len(members):
            is_certain = False
            continue
        shared = {
            key: value
            for key, value in members[0].variables.items()
            if all(step.variables.get(key) == value for step in members)
        }
        test = digest_of([group, shared])
        for step in members:
            step.test = test
    return is_certain


def _without_run_variables(variables: Fields) -> Fields:
    return {key: value for key, value in variables.items() if key not in _RUN_VARIABLES}
