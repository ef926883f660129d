"""What `--help` says of each command, grouped by the question that it answers."""

from typing import NamedTuple


class Topic(NamedTuple):
    summary: str
    example: str
    details: str


QUESTIONS = {
    "How good is my model, given a test set?": {
        "validate": Topic(
            "Bound one model's true error or mean score.",
            "validate --errors 37 -n 2000 --max-risk 3%",
            "Give counts, or a FILE of results: CSV, JSON, Parquet, xlsx, an evaluation log, or - "
            "for standard input. The model must not have been tuned on these examples.",
        ),
        "compare": Topic(
            "Bound how much worse a new model is than a baseline.",
            "compare --worse 30 --better 25 -n 2000 --margin 1%",
            "Give three counts, or two files of results on the same examples: FILE is the new "
            "model's and BASELINE the baseline's.",
        ),
        "ensemble": Topic(
            "Weigh several models, and bound the result.",
            "ensemble docs/examples/members.csv --method vote",
            "FILE has a row for each example and a column for each model. gibbs, best and vote "
            "read losses; bayes and second-order read the probability given to the true label.",
        ),
    },
    "How do I run many checks at once?": {
        "gate": Topic(
            "Run the checks in a TOML file, with one verdict.",
            "gate docs/examples/pacbound.toml",
            "CONFIG defaults to pacbound.toml, else [tool.pacbound] in pyproject.toml. Each "
            "[[check]] has a command, that command's long flags as keys, and a limit.",
        ),
        "batch": Topic(
            "Run one calculator on every row of a table.",
            "batch validate docs/examples/models.csv --max-risk 3%",
            "Columns named like COMMAND's long flags are its inputs, and others are carried "
            "through. Any flag of COMMAND given here applies to every row.",
        ),
    },
    "How many examples do I need?": {
        "samples-needed": Topic(
            "Find the size of test set that a guarantee takes.",
            "samples-needed --max-risk 3% --true-risk 2%",
            "Ask with --gap, or with --max-risk and one of --errors (default 0), --risk and "
            "--true-risk. The last makes passing likely, not merely possible.",
        ),
    },
    "What does the training set alone prove?": {
        "finite": Topic(
            "Bound a model that was chosen from a finite class.",
            "finite --errors 37 -n 2000 --hypotheses 2^50",
            "The class must be fixed before the examples are seen.",
        ),
        "compression": Topic(
            "Bound a model by the length of its code.",
            "compression --errors 3180 -n 60000 --bits 7120",
            "A decoder fixed beforehand must rebuild the model from the code alone.",
        ),
        "seeger": Topic(
            "Bound a Gibbs classifier: the tightest PAC-Bayes form.",
            "seeger --risk 0.028 --kl 5144 -n 55000",
            "The Gibbs classifier draws a fresh model from the posterior for each prediction. It "
            "is not the mean network.",
        ),
        "mcallester": Topic(
            "Bound a Gibbs classifier: the textbook form.",
            "mcallester --risk 0.1 --kl 10 -n 1000",
            "The risk plus a square-root gap. `seeger` takes the same inputs and is never looser.",
        ),
        "catoni": Topic(
            "Bound a Gibbs classifier: Catoni's form, with lambda.",
            "catoni --risk 0.1 --kl 10 -n 1000 --lambda 400",
            "With neither --lambda nor --grid-ratio it takes the best lambda and pays for that, "
            "which gives Seeger's bound.",
        ),
        "renyi": Topic(
            "Bound a Gibbs classifier by a Renyi divergence.",
            "renyi --risk 0.04 --divergence 2 -n 70000",
            "`pacbound kl --order A` computes the divergence of two Gaussians.",
        ),
        "log-loss": Topic(
            "Bound a log loss, as in Bayesian inference.",
            "log-loss --risk 0.4 --kl 30 -n 10000 --range 0 5 --tempering 0.03",
            "Give one of --range, --sub-gaussian, --sub-gamma and --psi. You vouch for it.",
        ),
    },
    "How do I get there from weights or data?": {
        "kl": Topic(
            "Compute the divergence of a Gaussian posterior from its prior.",
            "kl --posterior-mean 1 --posterior-std 1 --prior-mean 0 --prior-std 2",
            "Each of the four is a .npz, .npy or .safetensors file, or one number for every "
            "weight. The result is in nats, rounded up.",
        ),
        "train": Topic(
            "Train a network that carries its own certificate.",
            "train docs/examples/rings.csv --label ring --out model",
            "DATA is an IDX folder, an .npz with x and y, or a table with --label.",
        ),
        "predict": Topic(
            "Run a trained network, as CSV that `validate` reads.",
            "predict model docs/examples/rings.csv",
            "MODEL is the folder that `train` wrote. The default format is csv. Data with a test "
            "split gives that split.",
        ),
        "regression": Topic(
            "Fit a Bayesian or second-order linear regression.",
            "regression docs/examples/line.csv --target y",
            "Shows what a misspecified model does to the Bayes posterior. It gives no certificate.",
        ),
    },
}

TOPICS = {name: topic for topics in QUESTIONS.values() for name, topic in topics.items()}

EXIT_CODES = (
    "Exit codes: 0 computed or pass, 1 fail, 3 inconclusive, 2 bad input, 70 a fault in pacbound."
)
