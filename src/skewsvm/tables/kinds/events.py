"""The columns that a table of events adds. No rule finds them: the user names them."""

from skewsvm.tables.kinds.category import Category
from skewsvm.tables.kinds.date import Date
from skewsvm.tables.kinds.number import Number


class RowTime(Date):
    """The date that orders the rows. Models of release 0.2.0 did without it, so files may too."""

    name = "time"
    is_optional = True


class Entity(Category):
    """Whom a row is about. New ones are normal, so later rows are not checked for them."""

    name = stored_name = "entity"

    def profile(self, name: str, values: object, weight: object) -> None:
        return None


class HistoryNumber(Number):
    """A figure about earlier rows, which the model makes itself."""

    name = "history"
    is_amount = False
