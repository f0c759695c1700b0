"""Parts for statements that are built once: building one costs more than running it.

Whatever every check-in runs is such a constant. `Program.run` gives it the program's id.
"""

from typing import Any

from sqlalchemy import BindParameter, ColumnElement, and_, bindparam
from sqlalchemy.orm import InstrumentedAttribute

PROGRAM: BindParameter[str] = bindparam("program_id")


def given(*columns: InstrumentedAttribute[Any]) -> ColumnElement[bool]:
    """The program's rows in which each column equals the parameter of its name."""
    own = columns[0].class_.program == PROGRAM
    return and_(own, *(column == bindparam(column.key) for column in columns))
