"""Files saved by the first release load for good, and give the scores that they gave then."""

import json

import numpy as np
import pytest

from skewsvm import load
from tests.persistence.make_version_1 import FOLDER, classes_in, form_names

FILES = sorted(FOLDER.glob("*.skew"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_old_file_gives_its_old_scores(path):
    expected, model = json.loads(path.with_suffix(".json").read_text()), load(path)
    # Scoring may use single precision, whose rounding differs between processors.
    scores = model.decision_function(expected["rows"])
    np.testing.assert_allclose(scores, expected["scores"], rtol=1e-5, atol=1e-5)
    assert model.predict(expected["rows"]).tolist() == expected["labels"]


def test_every_fitted_form_has_a_file():
    covered = {name for path in FILES for name in classes_in(path)}
    assert form_names() <= covered, "run: python -m tests.persistence.make_version_1"
