"""Each method's formula as text, for --explain. The tests work the ones with numbers out."""

from typing import NamedTuple


class Formula(NamedTuple):
    #: Its letters stand in braces, so that they can be shown as letters or as numbers.
    text: str
    source: str
    #: Whether its cost has Maurer's ln(2 sqrt(n)).
    has_constant: bool = False


LETTERS = {
    "n": "the number of examples",
    "k": "the number of errors",
    "r": "the observed risk",
    "L": "ln(1/d), where d is the part of delta that is left for this bound",
    "KL": "the divergence of the posterior from the prior",
    "C": "the constant, 2 sqrt(n) unless you ask for the exact one",
    "lambda": "Catoni's parameter",
    "a": "the ratio of the grid of lambdas",
    "D": "the Renyi divergence",
    "s": "order / (order - 1)",
    "M": "the logarithm of a bound on the s-th moment of the gap",
    "c": "the tempering",
    "psi": "the moment term, from the tail of the loss",
    "N": "the size of the fixed set",
}
KL_INVERSE = "klinv(r, c) is the largest p with r ln(r/p) + (1-r) ln((1-r)/(1-p)) <= c"

_COST = "({KL} + ln({C}) + {L})"
_PHI = "(1 - exp(-({lambda} * {r} + PAID) / {n})) / (1 - exp(-{lambda} / {n}))"
_SEEGER = Formula(f"klinv({{r}}, {_COST} / {{n}})", "Langford and Seeger 2001; Maurer 2004", True)
_GRID = "{a} * ({KL} + {L} + 2 * ln(2 + ln({lambda}) / ln({a})))"

FORMULAS = {
    "binomial": Formula(
        "the largest p with P(Binomial({n}, p) <= {k}) >= exp(-{L})", "Clopper and Pearson 1934"
    ),
    "kl": Formula("klinv({r}, {L} / {n})", "Chernoff 1952; Hoeffding 1963"),
    "hoeffding": Formula("{r} + sqrt((ln(2) + {L}) / (2 * {n}))", "Hoeffding 1963"),
    "gaffke": Formula(
        "the 1 - exp(-{L}) quantile of a mean of the {n} losses and one worst loss, under "
        "uniformly random weights",
        "Gaffke 2005; Learned-Miller and Thomas 2019",
    ),
    "sequential": Formula(
        "the least m at which a mixture of bets against m on the {n} losses has grown by a factor "
        "of exp({L})",
        "Ville 1939; Waudby-Smith and Ramdas 2024",
    ),
    "hypergeometric": Formula(
        "the largest K / {N} with P(Hypergeometric({N}, K, {n}) <= {k}) >= exp(-{L})",
        "the exact test for sampling without replacement",
    ),
    "seeger": _SEEGER,
    "mcallester": Formula(
        f"{{r}} + sqrt({_COST} / (2 * {{n}}))", "McAllester 1999; Maurer 2004", True
    ),
    "catoni": Formula(_PHI.replace("PAID", "{KL} + {L}"), "Catoni 2007"),
    "catoni, best lambda": _SEEGER._replace(
        source="Catoni 2007. At the best lambda, once paid for, it equals Seeger's bound"
    ),
    "catoni, grid": Formula(_PHI.replace("PAID", _GRID), "Catoni 2007; Zhou et al. 2019"),
    "renyi": Formula("{r} + exp(({D} + {L} + {M}) / {s})", "Begin et al. 2016"),
    "alquier": Formula(
        "{r} + ({KL} + {L} + {psi}) / ({c} * {n})", "Alquier et al. 2016; Germain et al. 2016"
    ),
}
