"""Cases whose figures were worked out with scipy and mpmath, apart from this package."""

import pytest

from tests import expectations
from tests.conftest import ROOT

FOLDER = ROOT / "tests" / "data" / "claims"


@pytest.mark.parametrize("case", expectations.cases_in(FOLDER), ids=lambda case: case["args"])
def test_worked_case(case, monkeypatch):
    monkeypatch.chdir(FOLDER)
    expectations.check(case)
