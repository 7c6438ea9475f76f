"""What a graph takes and gives, as its metadata and the command line say it."""

from dataclasses import dataclass

LABEL, PROBABILITY, SCORE = "label", "probability", "score"
_TYPE_NAMES = {float: "float64", int: "int64", bool: "bool", str: "string"}


@dataclass(frozen=True)
class Port:
    """An input or an output. `row_shape` is empty if it has one value for each row."""

    name: str
    kind: type
    holds: str
    row_shape: tuple[int, ...] = ()

    @property
    def type(self) -> str:
        return f"{_TYPE_NAMES[self.kind]}[{', '.join(map(str, ('N', *self.row_shape)))}]"

    def as_json(self) -> dict[str, str]:
        return {"name": self.name, "type": self.type, "holds": self.holds}


@dataclass(frozen=True)
class Interface:
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
