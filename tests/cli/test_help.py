import re

import pytest
from typer.main import get_command

from skewsvm.cli import main
from skewsvm.cli.app import app

COMMANDS = get_command(app).commands


def sections(command, capsys):
    """The long flags under each heading."""
    main([command, "--help"])
    _, *parts = re.split(r"^([A-Z][\w ]+):\n", capsys.readouterr().out, flags=re.MULTILINE)
    flags = (re.findall(r"^  (?:-h, )?(--[a-z-]+)", text, re.MULTILINE) for text in parts[1::2])
    return dict(zip(parts[::2], flags, strict=True))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_stands_once_and_no_heading_has_many(command, capsys):
    found = sections(command, capsys).values()
    declared = [name for p in COMMANDS[command].params for name in p.opts if name[:2] == "--"]
    declared = [name for name in declared if name != "--text"]
    assert sorted(flag for flags in found for flag in flags) == sorted([*declared, "--help"])
    assert max(map(len, found)) <= 10


def test_the_former_name_of_category_is_hidden_and_still_works(capsys):
    found = sections("compare", capsys)
    assert "--text" not in str(found) and "--category" in found["Columns and classes"]
    shown = []
    for flags in ([], ["--text", "Length"], ["--category", "Length"]):
        assert main(["inspect", "--example", "abalone9-18", *flags]) == 0
        shown.append(capsys.readouterr().out)
    assert shown[0] != shown[1] == shown[2]
