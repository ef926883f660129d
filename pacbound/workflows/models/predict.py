"""`predict`: runs a model that `train` saved."""

from pacbound.errors import InputError
from pacbound.options.flags import Given
from pacbound.readers.datasets import read_arrays, read_table_like
from pacbound.results.fits import Predictions
from pacbound.workflows.models.saved_model import load_model


def predict(given: Given) -> Predictions:
    if "model" not in given or "data" not in given:
        raise InputError("predict needs a model and data; run `pacbound predict MODEL DATA`")
    model = load_model(given["model"])
    if dataset := read_arrays(given["data"]):
        given.forbid("label", reason="it names a column of a table; drop it")
    else:
        label = given.get("label", model.label)
        dataset = read_table_like(given["data"], model.features, label, "label" in given)
    examples = dataset.test or dataset.train
    assert examples is not None
    numbers = model.predict(dataset.name, examples.x, given.get("seed", 0))
    notices = list(dataset.notices)
    if model.scaling.scale == 255 and examples.x.max() <= 1:
        notices.append("The model was trained on pixels from 0 to 255, but none here is above 1.")
    is_drawn = model.method == "gaussian"
    return Predictions(
        command="predict",
        method=model.method,
        samples=len(numbers),
        y_true=None if examples.labels is None else model.classes.named(examples.labels),
        y_pred=[model.classes.names[number] for number in numbers.tolist()],
        statement=f"Predictions for {len(numbers):,} {'test ' * bool(dataset.test)}examples.",
        assumptions=["Each row gets a freshly drawn network, as the certificate needs."] * is_drawn,
        notices=notices,
        inputs=given.echo(),
    )
