"""Imports point one way, so that each layer can be read without the ones after it."""

import re
from pathlib import Path

import pytest

import skewsvm

LAYERS = "errors core scoring methods selection registry tables storage comparison report cli"
PACKAGE = Path(skewsvm.__file__).parent


@pytest.mark.parametrize("layer", LAYERS.split())
def test_a_layer_imports_only_earlier_ones(layer):
    later = set(LAYERS.split(layer)[1].split())
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        source = path.read_text("utf-8")
        imported = re.findall(r"^\s*(?:from|import) skewsvm(?:\.| import )(\w+)", source, re.M)
        assert not later & set(imported), path
        if layer == "core":
            assert "sklearn" not in source, path
