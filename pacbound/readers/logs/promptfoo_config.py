"""What promptfoo's configuration says: how many tests it plans, and which can fail."""

from collections.abc import Collection, Iterable, Iterator

from pacbound.readers.objects.rows import Fields
from pacbound.readers.objects.values import JsonNumber, list_at, object_at


def planned_test_count(config: Fields, results: Iterable[object]) -> int:
    """Return the tests that a configuration lists, with one for each value of a list."""
    # The environment can switch the expansion off. Only the results show it, by holding the list.
    unexpanded = {
        repr(value)
        for result in results
        for value in object_at(result, "vars").values()
        if isinstance(value, list)
    }
    default = object_at(config, "defaultTest")
    return sum(_combination_count(test, default, unexpanded) for test in list_at(config, "tests"))


def _combination_count(test: object, default: Fields, unexpanded: Collection[str]) -> int:
    options = object_at(default, "options") | object_at(test, "options")
    if options.get("disableVarExpansion") or not isinstance(test, dict):
        return 1
    count = 1
    for value in (object_at(default, "vars") | object_at(test, "vars")).values():
        if _is_list_of_texts(value) and repr(value) not in unexpanded:
            count *= len(value)
    return count


def _is_list_of_texts(value: object) -> bool:
    """Return whether promptfoo expands this value. It looks at the first item alone."""
    return isinstance(value, list) and bool(value) and type(value[0]) is str


def has_only_weightless_assertions(result: Fields) -> bool:
    """Return whether a result has assertions, and each has weight 0 and so always passes."""
    components = list_at(object_at(result, "gradingResult"), "componentResults")
    assertions = [
        *list_at(object_at(result, "testCase"), "assert"),
        *(object_at(component, "assertion") for component in components),
    ]
    weights = [assertion.get("weight") for assertion in _single_assertions(assertions)]
    return bool(weights) and all(map(_is_zero, weights))


def _single_assertions(assertions: Iterable[object]) -> Iterator[Fields]:
    """Yield the assertions, with the members of an assert-set in its place."""
    for assertion in filter(None, map(object_at, assertions)):
        if assertion.get("type") == "assert-set":
            yield from map(object_at, list_at(assertion, "assert"))
        else:
            yield assertion


def _is_zero(weight: object) -> bool:
    return isinstance(weight, JsonNumber) and float(weight) == 0
