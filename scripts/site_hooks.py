"""The pages and links of the documentation site that are made when it is built."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import griffe
from mkdocs.structure.files import File, Files

import skewsvm

ROOT = Path(__file__).parents[1]


def on_files(files: Files, config: Any) -> Files:
    pages = {
        "index.md": _from_root("README.md"),
        "changelog.md": _from_root("CHANGELOG.md"),
        "reference.md": _reference(),
    }
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Links that leave the docs folder in a checkout lead to the site's own pages."""
    auto_svc = f"reference.md#{skewsvm.AutoSVC.__module__}.AutoSVC"
    markdown = markdown.replace("](../src/skewsvm/methods/auto/classifier.py", f"]({auto_svc}")
    markdown = markdown.replace("](../README.md", "](index.md")
    return markdown.replace("](../CHANGELOG.md", "](changelog.md")


def _from_root(name: str) -> str:
    """A file beside the docs folder, with its links as seen from inside that."""
    text = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
    return text.replace("](CHANGELOG.md", "](changelog.md").replace("[LICENSE](LICENSE)", "LICENSE")


def _reference() -> str:
    """Every public class and function; those that are no method of `METHODS` first."""
    methods = {entry.estimator for entry in skewsvm.METHODS.values() if entry.name != "auto"}
    public = [getattr(skewsvm, name) for name in sorted(skewsvm.__all__, key=str.lower)]
    ordered = sorted(filter(callable, public), key=methods.__contains__)
    entries = (f"::: {thing.__module__}.{thing.__name__}" for thing in ordered)
    lead = "Import each of these from `skewsvm`. [The Python interface](api.md) is a short guide."
    return "\n\n".join(["# API reference", lead, *entries])


class RuntimeDocstrings(griffe.Extension):
    """An estimator's docstring gets its shared parameters when its class is made."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.docstring:
            text = inspect.getdoc(resolve_name(cls.path)) or ""
            cls.docstring.value = re.sub(r":class:`~?([\w.]+)`", r"`\1`", text)
