import json

from tests.readers.reading import read, refusal


def report(total, **statuses):
    ids = {f"{key}_ids": [f"a__b-{n}" for n in numbers] for key, numbers in statuses.items()}
    return json.dumps({"total_instances": total, **ids})


def test_all_but_the_resolved_are_failures():
    outcomes = {"unresolved": [2], "error": [3], "empty_patch": [4], "incomplete": [5]}
    result = read(report(5, resolved=[1], completed=[1, 2], submitted=[1, 2, 3, 4, 9], **outcomes))
    assert result.column("resolved") == ["1", "0", "0", "0", "0"]
    assert result.column("status") == ["resolved", *outcomes]
    assert (set(result.column("repo")), result.doubts) == ({"a__b"}, [])
    assert "1 instance(s) have no prediction" in result.notices


def test_instances_that_are_counted_but_not_listed():
    result = read(report(10, resolved=[1, 1], submitted=[1, 2]))
    assert (result.column("resolved"), result.doubts) == (["1", "0"], [("unlisted-tests", 8)])


def test_ids_must_be_text():
    assert "more than ids" in refusal('{"total_instances": 1, "resolved_ids": [{}]}')
