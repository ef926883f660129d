"""By what one example is taken to be."""

from tests.promises.corrections.correction import Correction

CORRECTIONS = [
    Correction(
        r"no-label\.csv'\)$|^validate no-label\.csv$",
        "A fix that weakens the claim says so.",
        fields=("error",),
    ),
    Correction(
        r"^gate (bad-pair|defaults-cluster)\.toml|^gate\(config='bad-pair"
        r"|(f1|p95|judge).*cluster|f1.*(sequential|macro)"
        r"|(macro|unpaired).*sequential|sequential.*method",
        "Just dropping --cluster or --sequential voids the bound, so it is no longer the fix.",
        fields=("error",),
    ),
    Correction(
        r"empty-rows\.csv --missing error|doubts/(no-rows|skipped-lines)\.csv",
        "Rows may be deleted only if they are no examples.",
        fields=("error", "notices"),
    ),
    Correction(
        r"^compare doubts/repeated-ids\.csv .* --id task_id$",
        "Repeats must not be given ids of their own, so the fix names --cluster.",
        fields=("error",),
    ),
    Correction(
        r"^validate bad-cell\.csv --(score|loss)",
        "A word in a column of numbers may now be given a value with --map.",
        fields=("error",),
    ),
]
