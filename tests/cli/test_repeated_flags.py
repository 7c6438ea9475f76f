"""A flag that is given twice keeps both values, or is refused."""

import re

import pytest

from skewsvm.cli import main
from skewsvm.cli.app import COMMANDS

NEEDED = {"fit": ["--out", "m.skew"], "predict": ["m"], "evaluate": ["m"], "check": ["m"]}
NEEDED |= {"export": ["m"], "study": ["folder"]}


@pytest.mark.parametrize("command", [c.__name__ for c in COMMANDS if c.__name__ != "methods"])
def test_every_flag_that_does_not_say_it_repeats_is_refused_twice(command, capsys):
    main([command, "--help"])
    entries = re.split(r"\n  (?=-)", capsys.readouterr().out.partition("Options:")[2])
    once = [e for e in entries if "be repeated" not in " ".join(e.split())]
    flags = [found[1] for e in once if (found := re.match(r"(--[a-z-]+) \S", e))]
    assert flags
    for flag in flags:
        assert main([command, *NEEDED.get(command, []), flag, "2", flag, "3"]) == 2
        assert f"{flag} takes one value, but was given" in capsys.readouterr().err


def test_the_same_value_twice_is_no_mistake():
    assert main(["inspect", "--example", "yeast4", "--example", "yeast4"]) == 0
