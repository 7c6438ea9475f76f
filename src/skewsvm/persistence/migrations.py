"""Rewriting the document of an older format as today's would hold the same model."""

from typing import Any


def migrate(model: Any) -> Any:
    """Format 1 held a TableModel as a record; since format 2 it is an estimator."""
    if not isinstance(model, dict) or (model["type"], model.get("class")) != (
        "record",
        "TableModel",
    ):
        return model
    fields = dict(model["fields"])
    params = {
        "method": fields.pop("method"),
        "goal": fields["decision"]["fields"]["goal"],
        "pos_label": fields["target"]["fields"]["positive"],
    }
    fields["encoder"] = fields.pop("preprocessor")
    state = {f"{name}_": value for name, value in fields.items()}
    state |= {"best_params_": {"type": "dict", "items": []}, "notes_": []}
    labels = fields["labels"]["items"]
    if len(labels) > 2 and labels != sorted(labels):
        state["crossed_calibration_"] = True
    return {"type": "estimator", "class": "TableModel", "params": params, "state": state}
