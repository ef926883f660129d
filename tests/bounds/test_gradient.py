import math

import mpmath
import numpy as np
import pytest

import pacbound
from pacbound.bounds import holdout, log_loss, pac_bayes
from pacbound.numerics.kl import kl_lower, kl_upper
from tests import oracle


class Trained(float):
    """Like a PyTorch scalar that is being trained on, it turns into a float in silence."""

    requires_grad = True

    def _kept(self, other):
        return Trained(0.1)

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _kept


@pytest.mark.parametrize(("risk", "cost"), [(0.1, 0.05), (1e-6, 1e-4), (0.9, 0.5), (0.3, 1e-9)])
def test_the_gradient_is_the_slope_of_the_bound(risk, cost):
    step = mpmath.mpf("1e-22")
    here = oracle.kl_inverse(risk, cost)
    by_risk = (oracle.kl_inverse(risk + step, cost) - here) / step
    by_cost = (oracle.kl_inverse(risk, cost + step) - here) / step
    expected = float(by_risk), float(by_cost)
    assert pac_bayes.seeger_gradient(risk, cost) == pytest.approx(expected, rel=1e-8)


def test_a_vacuous_bound_is_flat():
    assert pac_bayes.seeger_gradient(0.5, 1e308) == (0, 0)


@pytest.mark.parametrize(
    ("risk", "cost"),
    [(0, 0.1), (1, 0.1), (0.1, 0), (math.nan, 1), (0.1, math.nan), (0.1, math.inf)],
)
def test_there_is_no_gradient_at_the_ends(risk, cost):
    with pytest.raises(pacbound.InputError, match="no gradient"):
        pac_bayes.seeger_gradient(risk, cost)


BOUNDS = [
    (pac_bayes.mcallester_bound, (1000,)),
    (pac_bayes.seeger_bound, (1000,)),
    (pac_bayes.quadratic_bound, (1000,)),
    (pac_bayes.catoni_bound, (1000, -3, 400)),
    (pac_bayes.catoni_grid, (1000, -3, 0.1)),
    (pac_bayes.renyi_bound, (1000, -3, 2)),
    (pac_bayes.seeger_gradient, ()),
    (log_loss.log_loss_bound, (1000, -3, 1, 1)),
    (kl_upper, ()),
    (kl_lower, ()),
]


@pytest.mark.parametrize(("bound", "rest"), BOUNDS, ids=lambda one: getattr(one, "__name__", ""))
@pytest.mark.parametrize("first_two", [(Trained(0.1), 5.0), (0.1, Trained(5))], ids=["risk", "kl"])
def test_a_bound_refuses_a_value_that_carries_a_gradient(bound, rest, first_two):
    with pytest.raises(pacbound.InputError, match="carries a gradient"):
        bound(*first_two, *rest)


@pytest.mark.parametrize(("bound", "rest"), BOUNDS, ids=lambda one: getattr(one, "__name__", ""))
def test_single_precision_does_not_lower_a_bound(bound, rest):
    risk, cost = np.float32(0.1), np.float32(0.05)
    assert repr(bound(risk, cost, *rest)) == repr(bound(float(risk), float(cost), *rest))


def test_the_bound_on_a_test_set_refuses_a_gradient():
    with pytest.raises(pacbound.InputError, match="carries a gradient"):
        holdout.upper_bound("hoeffding", holdout.Losses(100, Trained(0.1)), -3)
