"""By tighter PAC-Bayes bounds, and by their new flags."""

from tests.promises.corrections.correction import Correction

_FIGURES = ("bound", "at_most", "empirical_risk", "estimate", "other_methods", "statement")
_OF_THE_POSTERIOR = ("weights", "kl", "elbo", "variance_term", "cross_entropy")

CORRECTIONS = [
    Correction(
        r"^ensemble .* --method second-order",
        "The second-order bound takes each example's own constant, and so is tighter.",
        fields=(*_FIGURES, *_OF_THE_POSTERIOR),
    ),
    Correction(
        r"^log-loss .* --range 0 7 --tempering 0.001 --max-loss 1",
        "The advice said that no result would pass, where Seeger's bound does.",
        fields=("advice",),
    ),
    Correction(
        r"^ensemble members\.npy$|^ensemble\(file='members\.npy'\)|^compression -k 1 -n 10$",
        "The message lists the new method, or the new flag.",
        fields=("error",),
    ),
]
