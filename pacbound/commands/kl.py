import math
from collections.abc import Iterable
from decimal import Decimal

from pacbound.commands.shared import Command, Question, function
from pacbound.numerics.rounding import show_exact, show_up
from pacbound.options.option import Number, Option, Path, Real, flag
from pacbound.options.parsers import number_path_or_data, real
from pacbound.results.fits import Divergence

#: A path, a number for every weight, an array, or a mapping of names to arrays.
Weights = Option[Number | Path | Iterable[object], Decimal | Iterable[object] | None]


def _weights(help: str) -> Weights:
    return flag(number_path_or_data, "FILE|NUMBER", help)


class Kl(Command[Divergence]):
    """Compute the divergence of a Gaussian posterior from its prior.

    Each of the four is a .npz, .npy or .safetensors file, or one number for every weight. The
    result is in nats, rounded up.

    >>> round(kl(posterior_mean=[3, 4], posterior_std=1, prior_mean=0, prior_std=1).divergence, 9)
    12.5
    """

    question = Question.MODELS
    usage = ("pacbound kl --posterior-mean 1 --posterior-std 1 --prior-mean 0 --prior-std 2",)
    posterior_mean: Weights = _weights("The trained weights.")
    posterior_std: Weights = _weights("Their standard deviations.")
    prior_mean: Weights = _weights("The prior's centre, such as the initial weights.")
    prior_std: Weights = _weights("Its standard deviations.")
    order: Real = flag(real(1, 10**9), "A", "Above 1, the Renyi divergence. Default 1: KL.")

    def run(self) -> Divergence:
        from pacbound.models.divergence import Part, divergence_by_tensor

        order = float(self.order or 1)
        if order < (self.order or 1):  # The divergence grows with its order.
            order = math.nextafter(order, math.inf)
        parts = []
        for option in (Kl.posterior_mean, Kl.posterior_std, Kl.prior_mean, Kl.prior_std):
            values = self.required(option)
            name = self.typed(option) if isinstance(values, str | Decimal) else str(option)
            parts.append(Part(str(option), name, values))
        tensors, parameters = divergence_by_tensor(parts, order)
        total = math.fsum(tensors.values())
        kind = "KL divergence" if order == 1 else f"Renyi divergence of order {show_exact(order)}"
        is_one = all(isinstance(part.values, Decimal) for part in parts)
        return Divergence(
            command="kl",
            method="kl" if order == 1 else "renyi",
            divergence=total,
            order=float(self.order or 1),
            parameters=parameters,
            tensors=tensors,
            statement=f"The {kind} is at most {show_up(total)} nats.",
            assumptions=[
                "Posterior and prior are Gaussian, with independent weights.",
                "The files hold every weight that depends on the certified examples.",
            ],
            notices=["All four are numbers, so this is for a single weight."] if is_one else [],
            inputs=self.inputs(),
        )


kl = function(Kl)
