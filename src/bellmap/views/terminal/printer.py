"""Writing titled sections to a terminal, a pipe or a notebook."""

from collections.abc import Iterable, Sequence
from typing import IO

from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from bellmap._util.spelling import visible
from bellmap.views.presenters.parts import TextTable

_PIPE_WIDTH, _UNLIMITED = 160, 100_000
_IN_ASCII = str.maketrans("↑↓←→▇…", "^v<>=~")


def side_by_side(
    columns: Iterable[tuple[Sequence[Text], JustifyMethod, int]], gap: int
) -> list[Text]:
    """Return the lines of a table, given each column's cells, alignment and least width."""
    table, cells = RichTable.grid(), []
    for texts, justify, width in columns:
        table.add_column(justify=justify, min_width=width + gap, no_wrap=True)
        # One tall cell for each column is laid out several times faster than a cell for each row.
        cells.append(Padding(Text("\n").join(texts), (0, 0, 0, gap)))
    table.add_row(*cells)
    lines = Console(width=_UNLIMITED, legacy_windows=False).render_lines(table, pad=False)
    return [Text.assemble(*((part.text, part.style or "") for part in line)) for line in lines]


def lines_of(table: TextTable) -> list[Text]:
    """Return a table's header, its rows and its footer."""
    columns: list[tuple[Sequence[Text], JustifyMethod, int]] = [
        (
            [Text(name, "dim"), *map(Text, cells[: table.shown])],
            "left" if name in table.text_columns else "right",
            0,
        )
        for name, cells in table.cells.items()
    ]
    hidden = max(map(len, table.cells.values())) - table.shown if table.shown else 0
    more = [f"and {hidden:,} more, which a report lists"] * (hidden > 0)
    texts = filter(None, [*more, table.footer])
    footer = [Text(f"  {text}", "dim" if columns else "") for text in texts]
    return (side_by_side(columns, gap=2) if columns else []) + footer


class Printer:
    """Prints users' text as text, and in ASCII where the stream takes nothing else."""

    def __init__(self, file: IO[str] | None) -> None:
        self._console = Console(file=file, highlight=False, force_jupyter=False, soft_wrap=True)
        self.width = self._console.width if self._console.is_terminal else _PIPE_WIDTH

    def fits(self, lines: Sequence[Text]) -> bool:
        """Whether no line would wrap."""
        return max(line.cell_len for line in lines) <= self.width

    def say(self, text: str, style: str = "") -> None:
        """Print one line."""
        self._line(Text(visible(text), style))

    def section(self, title: str, lines: Sequence[Text]) -> None:
        """Print lines under a title, if there are any."""
        if lines:
            self.say("")
            self.say(title, "bold")
            for line in lines:
                self._line(line)

    def table(self, table: TextTable) -> None:
        """Print a table under its title."""
        self.section(table.title, lines_of(table))

    def _line(self, line: Text) -> None:
        line.rstrip()
        if self._console.options.ascii_only:
            encoding = self._console.encoding
            line.plain = (
                line.plain.translate(_IN_ASCII).encode(encoding, "replace").decode(encoding)
            )
        self._console.print(line)
