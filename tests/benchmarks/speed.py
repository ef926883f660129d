"""Whole processes, timed in turns so that a busy moment slows both sides alike."""

import json
import statistics
import subprocess
import sys
import timeit
import uuid
from pathlib import Path

import numpy as np
import pandas as pd

import pacbound

HEADER = ("Task", "pacbound", "Peak memory", "The other way", "Its time", "Ratio")

# A child's peak memory starts from its parent's, so a small process does the starting.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
assert os.waitstatus_to_exitcode(status) in (0, 3), sys.argv
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""
BINOMTEST = "from scipy.stats import binomtest\n"
UPPER = "binomtest({}, {}, alternative='less').proportion_ci().high"
READ = "import pandas as pd\nt = pd.read_csv('{}')\n"
TTEST = "from scipy.stats import ttest_1samp\n"
T_INTERVAL = "ttest_1samp({}, 0, alternative='greater').confidence_interval()"
WITH_T = "pandas and a t interval"
# `t` has a column for each model. Of a pair's two claims, only the leader's can be proved.
SIGN_TESTS = """
import itertools, json
from scipy.stats import binomtest
columns, tests, wins = {name: t[name].to_numpy() for name in t}, [], []
for a, b in itertools.combinations(t.sum().sort_values(ascending=False).index, 2):
    won, lost = int((columns[a] > columns[b]).sum()), int((columns[a] < columns[b]).sum())
    tests.append((binomtest(won, won + lost, alternative='greater').pvalue, a, b))
for p, a, b in sorted(tests):
    if p > 0.05 / (2 * len(tests) - len(wins)):
        break
    wins.append((a, b))
print(json.dumps(wins))
"""


def measure(command):
    ran = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *command], capture_output=True, check=True
    )
    return tuple(map(float, ran.stdout.split()))


def row(task, line, other="", script=None, runs=5):
    ours = [str(Path(sys.executable).with_name("pacbound")), *line.split()]
    commands = [ours, [sys.executable, "-c", script]] if script else [ours]
    turns = [list(map(measure, commands)) for _ in range(runs)]
    times = [statistics.median(turn[side][0] for turn in turns) for side in range(len(commands))]
    theirs = [other, f"{times[1]:.2f} s", f"{times[1] / times[0]:.2f}x"] if script else [""] * 3
    return task, f"{times[0]:.3g} s", f"{max(turn[0][1] for turn in turns):.0f} MB", *theirs


def answer(*arguments):
    """The JSON that Python prints when given these arguments."""
    ran = subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, check=False)
    return json.loads(ran.stdout)


def start_up():
    script = f"{BINOMTEST}print({UPPER.format(37, 2000)})"
    yield HEADER
    yield row("`validate --json`", "validate -k 37 -n 2000 --json", "`binomtest`", script, 21)
    yield row("`validate`, table", "validate -k 37 -n 2000", "`binomtest`", script, 21)


def files():
    rng = np.random.default_rng(0)
    count = f"{BINOMTEST}print({UPPER.format('int((t.y_true != t.y_pred).sum())', 'len(t)')})"

    def results(labels):
        wrong = rng.random(len(labels)) < 0.02
        predictions = np.where(wrong, rng.integers(10, size=len(labels)), labels)
        return pd.DataFrame({"id": range(len(labels)), "y_true": labels, "y_pred": predictions})

    yield HEADER
    labels = rng.integers(10, size=10**6)
    results(labels).to_csv("r.csv", index=False)
    other = "pandas and `binomtest`"
    yield row(
        "CSV, a million rows", "validate r.csv --json", other, READ.format("r.csv") + count, 9
    )
    results(labels).to_json("r.jsonl", orient="records", lines=True)
    script = f"import pandas as pd\nt = pd.read_json('r.jsonl', lines=True)\n{count}"
    yield row("JSON Lines, a million rows", "validate r.jsonl --json", other, script)
    results(labels).sample(frac=1, random_state=0).to_csv("b.csv", index=False)
    script = (
        f"{READ.format('r.csv')}{BINOMTEST}"
        "t = t.merge(pd.read_csv('b.csv'), on='id', validate='one_to_one')\n"
        "new, old = t.y_true_x != t.y_pred_x, t.y_true_y != t.y_pred_y\n"
        "print(binomtest(int((new > old).sum()), int((new != old).sum())).pvalue)"
    )
    line = "compare r.csv b.csv --id id --json"
    yield row("`compare`, a million rows by id, shuffled", line, "pandas and a sign test", script)
    scores = pd.DataFrame({"s": rng.random(10**6), "g": rng.integers(1000, size=10**6)})
    scores[["s"]].to_csv("s.csv", index=False)
    script = f"{READ.format('s.csv')}{TTEST}print({T_INTERVAL.format('t.s')})"
    line = "validate s.csv --score s --json"
    yield row("A million distinct scores", line, WITH_T, script)
    scores.to_csv("s.csv", index=False)
    script = "from pacbound import validate\nvalidate('s.csv', score='s', by='g', method='kl')"
    yield row("The same in 1,000 slices", f"{line} --by g", "`--method kl`", script, runs=3)
    results(rng.integers(10, size=10**7)).to_csv("r.csv", index=False)
    yield row(
        "CSV, ten million rows", "validate r.csv --json", other, READ.format("r.csv") + count, 3
    )


def scores_by_id():
    rng = np.random.default_rng(0)
    new = pd.DataFrame({"id": range(10**6), "s": rng.random(10**6)})
    old = new.assign(s=(new.s + rng.random(10**6)) / 2).sample(frac=1, random_state=0)
    new.to_csv("new.csv", index=False)
    old.to_csv("old.csv", index=False)
    script = (
        f"{READ.format('new.csv')}{TTEST}"
        "t = t.merge(pd.read_csv('old.csv'), on='id', validate='one_to_one')\n"
        f"print({T_INTERVAL.format('t.s_x - t.s_y')})"
    )
    line = "compare new.csv old.csv --id id --score s --json"
    yield HEADER
    yield row("`compare`, a million distinct scores by id, shuffled", line, WITH_T, script, runs=3)


def clusters():
    rng = np.random.default_rng(0)
    questions = np.repeat(np.arange(200_000), 5)
    right = rng.random(10**6) < rng.beta(4, 1, 200_000)[questions]
    pd.DataFrame({"question": questions, "correct": right * 1}).to_csv("r.csv", index=False)
    means = "t.groupby('question').correct.mean()"
    script = f"{READ.format('r.csv')}{TTEST}print({T_INTERVAL.format(means)})"
    line = "validate r.csv --cluster question --json"
    yield HEADER
    yield row("`--cluster`, 200,000 clusters in a million rows", line, WITH_T, script, runs=3)


def slices():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"s": rng.random(10**6), "g": rng.integers(20, size=10**6)})
    table.to_csv("s.csv", index=False)
    script = (
        f"{READ.format('s.csv')}{TTEST}"
        f"print([{T_INTERVAL.format('scores')} for _, scores in t.groupby('g').s])"
    )
    line = "validate s.csv --score s --by g --json"
    yield HEADER
    yield row("A million distinct scores in 20 slices", line, WITH_T, script, runs=3)


def stop_early():
    """The limit is the true mean, so every row is read. The other way looks only once."""
    scores = np.random.default_rng(0).random(100_000)
    pd.DataFrame({"s": scores}).to_csv("s.csv", index=False)
    script = f"{READ.format('s.csv')}{TTEST}print({T_INTERVAL.format('t.s')})"
    line = "validate s.csv --score s --stop-early --min-score 0.5 --json"
    result = answer("-m", "pacbound", *line.split())
    assert (result["verdict"], result["samples"]) == ("inconclusive", len(scores))
    yield HEADER
    yield row("`--stop-early`, 100,000 distinct scores, no verdict", line, WITH_T, script, runs=3)


def ids():
    """The memory that checking ids for repeats takes, when they are no rising count."""
    rng, rows, chunk = np.random.default_rng(0), 10**7, 10**6
    shuffled = rng.permutation(rows)

    def shuffled_numbers(start):
        return shuffled[start : start + chunk].tolist()

    def uuids(start):
        data = rng.bytes(16 * chunk)
        return (uuid.UUID(bytes=data[at : at + 16], version=4) for at in range(0, len(data), 16))

    yield HEADER[:3]
    for task, names_from in (("shuffled ids", shuffled_numbers), ("UUIDs", uuids)):
        with open("r.csv", "w") as file:
            file.write("id,correct\n")
            for start in range(0, rows, chunk):
                results = zip(names_from(start), (rng.random(chunk) > 0.02).tolist(), strict=True)
                file.writelines(f"{name},{right:d}\n" for name, right in results)
        yield row(f"CSV, ten million rows with {task}", "validate r.csv --json", runs=1)[:3]


def ranking():
    """Against a sign test for each pair and Holm's procedure, which must find the same wins."""
    rng, names = np.random.default_rng(0), [f"m{i}" for i in range(20)]
    right = rng.random((10_000, 20)) < np.linspace(0.7, 0.85, 20)
    wide = pd.DataFrame(right * 1, columns=names).rename_axis("id")
    wide.to_csv("wide.csv")
    long = wide.reset_index().melt("id", var_name="model", value_name="score")
    long.to_csv("long.csv", index=False)
    for name in names:
        wide[name].rename("score").sample(frac=1, random_state=rng).to_csv(f"{name}.csv")
    models = f"--models {','.join(names)}"
    yield HEADER
    for task, flags, reading in (
        (
            "A file for each model, ids shuffled",
            f"{'.csv '.join(names)}.csv --id id --score score",
            f"pd.DataFrame({{m: pd.read_csv(m + '.csv', index_col='id').score for m in {names}}})",
        ),
        (
            "One long file",
            "long.csv --model-column model --id id --score score",
            "pd.read_csv('long.csv').pivot(index='id', columns='model', values='score')",
        ),
        ("One wide file", f"wide.csv {models}", "pd.read_csv('wide.csv', index_col='id')"),
    ):
        line, script = f"rank {flags} --json", f"import pandas as pd\nt = {reading}{SIGN_TESTS}"
        wins = answer("-m", "pacbound", *line.split())["proved_better"]
        assert wins and sorted(wins) == sorted(answer("-c", script))
        yield row(task, line, "pandas and sign tests", script, runs=7)
    scores = rng.random((10_000, 20)) ** np.linspace(0.4, 0.2, 20)
    pd.DataFrame(scores, columns=names).to_csv("wide.csv", index_label="id")
    yield row("One wide file of distinct scores", f"rank wide.csv {models} --json", runs=1)


def library():
    """Calls within this process, after one call that loads what they need."""
    scores = np.random.default_rng(0).random(10**6)
    yield "Task", "pacbound"
    for name, values in (("float64", scores), ("float32", scores.astype(np.float32))):
        times = timeit.repeat(lambda values=values: pacbound.validate(score=values), number=1)
        yield f"A million distinct scores as {name}", f"{statistics.median(times[1:]):.2f} s"


def batch():
    rng = np.random.default_rng(0)
    vectorised = (
        "from statsmodels.stats.proportion import proportion_confint\n"
        "t['low'], t['high'] = proportion_confint(t.errors, t.samples, 0.1, 'beta')\n"
    )
    loop = (
        f"{BINOMTEST}t['high'] = [{UPPER.format('k', 'n')} for k, n in zip(t.errors, t.samples)]\n"
    )
    yield HEADER
    for rows, other, body in (
        (1000, "pandas and statsmodels", vectorised),
        (20_000, "pandas and statsmodels", vectorised),
        (20_000, "a `binomtest` loop", loop),
        (100_000, "", None),
    ):
        samples = rng.integers(500, 50_000, size=rows)
        errors = rng.binomial(samples, rng.uniform(0.002, 0.1, rows))
        pd.DataFrame({"errors": errors, "samples": samples}).to_csv("t.csv", index_label="model")
        script = body and f"{READ.format('t.csv')}{body}print(t.to_csv())"
        line = "batch validate t.csv --format csv"
        yield row(f"{rows:,} rows", line, other, script, runs=9 if rows == 1000 else 3)


def heavy():
    rng = np.random.default_rng(0)
    yield HEADER
    for task, line in {
        "`validate`, 10^12 examples, with advice": "validate -k 4e11 -n 1e12 --max-risk 0.4",
        "`compare`, the same": "compare --worse 1e11 --better 1e11 -n 1e12 --margin 0",
        "`samples-needed`, 3% at 2.905%": "samples-needed --max-risk 3% --true-risk 2.905%",
        "`samples-needed`, 50% at 49.72%": "samples-needed --max-risk 50% --true-risk 49.72%",
        "`samples-needed`, 3% at 2.999%": "samples-needed --max-risk 3% --true-risk 2.999%",
        "`samples-needed`, 50% at 49.98%, power 5%": (
            "samples-needed --max-risk 50% --true-risk 49.98% --power 5%"
        ),
        "`samples-needed`, margin 1%, disagreeing on 3%": (
            "samples-needed --margin 1% --disagreement 3%"
        ),
    }.items():
        yield row(task, line)
    losses = rng.random((100_000, 200)) < rng.uniform(0.1, 0.2, 200)
    np.save("m.npy", losses.astype(np.float32))
    pd.DataFrame(losses.astype(int)).add_prefix("m").to_csv("m.csv", index=False)
    for name in ("m.npy", "m.csv"):
        yield row(
            f"`ensemble`, 100,000 x 200, {name[1:]}", f"ensemble {name} --method vote", runs=3
        )
    np.savez("w.npz", w=rng.standard_normal(10**8, np.float32))
    line = "kl --posterior-mean w.npz --posterior-std 0.5 --prior-mean 0 --prior-std 1"
    yield row("`kl`, 100 million weights", line, runs=3)
    for task, count in (("ten", 10), ("ten billion", 10**10)):
        Path("c.csv").write_text(f"correct,n\n1,{count - count // 10}\n0,{count // 10}\n")
        yield row(f"`validate --count`, {task} examples", "validate c.csv --count n", runs=9)
    pd.DataFrame({"score": (rng.random(100_000) >= 0.03) * 1}).to_csv("s.csv", index_label="id")
    line = "validate s.csv --score score --stop-early --max-risk 3% --json"
    assert answer("-m", "pacbound", *line.split())["verdict"] == "inconclusive"
    yield row("`validate --stop-early`, 100,000 rows, no verdict", line, runs=3)
