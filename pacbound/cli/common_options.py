"""The options that `pacbound COMMAND -h` shows, by keyword. `--help` shows them all."""

_GIBBS = ("risk", "samples", "kl", "max_risk", "confidence")

COMMON_OPTIONS: dict[str, tuple[str, ...]] = {
    "validate": ("samples", "errors", "max_risk", "metric", "min", "score", "by", "confidence"),
    "threshold": ("label", "prediction", "min_recall", "min_precision", "max_false_positive_rate"),
    "compare": ("margin", "metric", "id", "score", "samples", "worse", "better", "confidence"),
    "rank": ("models", "model_column", "id", "metric", "score", "confidence"),
    "init": ("label", "prediction", "score", "by", "github", "gitlab"),
    "gate": ("json_file", "html_file", "junit_file", "markdown_file", "plot", "ledger"),
    "verify": ("data", "no_sources"),
    "batch": ("simultaneous", "keep", "take", "plot", "format"),
    "samples-needed": ("max_risk", "true_risk", "power", "margin", "disagreement", "confidence"),
    "finite": ("errors", "samples", "hypotheses", "parameters", "max_risk", "confidence"),
    "compression": ("errors", "samples", "weights", "base", "bits", "max_risk", "confidence"),
    "seeger": (*_GIBBS, "mc_samples", "explain"),
    "mcallester": (*_GIBBS, "mc_samples", "explain"),
    "catoni": (*_GIBBS, "lambda_", "explain"),
    "renyi": ("risk", "samples", "divergence", "order", "max_risk", "confidence"),
    "log-loss": ("risk", "samples", "kl", "range", "method", "tempering", "max_loss", "confidence"),
    "kl": ("posterior_mean", "posterior_std", "prior_mean", "prior_std", "posterior", "prior"),
    "ensemble": ("method", "posterior", "ignore", "out_of_bag", "max_risk", "confidence"),
    "regression": ("target", "method", "noise_std", "prior_std", "test", "plot"),
    "train": ("out", "label", "method", "hidden", "epochs", "max_risk"),
    "predict": ("label", "seed"),
}
#: Every command's short help ends with these.
OF_EVERY_COMMAND = ("quiet", "field")
