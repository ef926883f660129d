"""`compare` on two files."""

from pacbound.errors import FileError, InputError
from pacbound.options.flags import Given
from pacbound.readers.detect import open_table
from pacbound.results.certificate import Certificate
from pacbound.workflows.calculators.paired import certify_differences, difference_claim
from pacbound.workflows.certify import Claim
from pacbound.workflows.files.pairing import differences, has_ids
from pacbound.workflows.files.results import Results
from pacbound.workflows.files.roles import ROLES, named_columns
from pacbound.workflows.files.slices import certify_file, discreetly, qualified, refuse_counts
from pacbound.workflows.files.tally import Tally, tally


def compare_files(given: Given) -> Certificate:
    refuse_counts(given, "worse", "better")
    if "file" not in given or "baseline" not in given:
        raise InputError("compare needs two files; run `pacbound compare NEW BASELINE`")
    if all(isinstance(given[side], str) and given[side] == "-" for side in ("file", "baseline")):
        raise InputError("standard input can be read once only; name a file for one of the two")
    for role in ROLES:
        if not isinstance(given.get(role, ""), str):
            raise InputError(f"{role} names a column of both tables; give the name")
    claim, wanted = difference_claim(given), named_columns(given)
    with open_table(given["file"], wanted) as ours, open_table(given["baseline"], wanted) as theirs:
        new, baseline = Results(given, ours), Results(given, theirs)
        metrics = {one.table.columns[one.roles[one.kind]] for one in (new, baseline)}
        if ours.log and theirs.log and len(metrics) > 1:
            raise FileError(f"{ours.name} and {theirs.name} have different metrics; use --score")
        with discreetly(given):
            tallies = tally(differences(new, baseline), ours.name)
        notices = []
        if not has_ids(new):
            notices.append("Rows are paired by position. If their order may differ, give --id.")
        if ours.sha256() and ours.sha256() == theirs.sha256():
            notices.append("The two files are identical, byte for byte. Check their names.")
        return certify_file(qualified(claim, new), _certifier, tallies, [new, baseline], notices)


def _certifier(claim: Claim, part: Tally) -> Certificate:
    return certify_differences(claim, part.worst.counts, part.best.counts, part.worst.mean)
