"""The writing of lines, tables and titled sections to a terminal, a pipe or a notebook."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO

from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from bellmap._util.spelling import escape_controls
from bellmap.views.presenters.parts import TextTable

# A pipe or a file has no width, so it gets that of a wide terminal.
_PIPE_WIDTH = 160
# Tables are laid out at this width, which none reaches, so that Rich never squeezes a column.
_UNLIMITED_WIDTH = 100_000
_ASCII_STAND_INS = str.maketrans("↑↓←→▇…", "^v<>=~")


@dataclass(frozen=True)
class PrintedColumn:
    """Lines of text that stand one under the other."""

    lines: Sequence[Text]
    justify: JustifyMethod
    min_width: int = 0


def side_by_side(columns: Iterable[PrintedColumn], gap: int) -> list[Text]:
    """Return the lines that set some columns side by side, with `gap` spaces before each."""
    table = RichTable.grid()
    tall_cells = []
    for column in columns:
        table.add_column(justify=column.justify, min_width=column.min_width + gap, no_wrap=True)
        # One tall cell for each column is laid out several times faster than a cell for each row.
        tall_cell = Text("\n").join(column.lines)
        tall_cells.append(Padding(tall_cell, (0, 0, 0, gap)))
    table.add_row(*tall_cells)

    console = Console(width=_UNLIMITED_WIDTH, legacy_windows=False)
    lines = []
    for segments in console.render_lines(table, pad=False):
        styled_texts = [(segment.text, segment.style or "") for segment in segments]
        lines.append(Text.assemble(*styled_texts))
    return lines


def table_lines(table: TextTable) -> list[Text]:
    """Return a table's header, its rows and its footer, without its title."""
    if not table.cells:
        # The footer is then all that there is to read, so it is not dimmed.
        return [Text(f"  {table.footer}")] if table.footer else []

    columns = []
    for header, cells in table.cells.items():
        texts = [Text(header, "dim"), *map(Text, cells[: table.shown])]
        justify: JustifyMethod = "left" if header in table.text_columns else "right"
        columns.append(PrintedColumn(texts, justify))
    lines = side_by_side(columns, gap=2)

    n_rows = max(len(cells) for cells in table.cells.values())
    if table.shown and n_rows > table.shown:
        lines.append(Text(f"  and {n_rows - table.shown:,} more, which a report lists", "dim"))
    if table.footer:
        lines.append(Text(f"  {table.footer}", "dim"))
    return lines


class Printer:
    """Prints to a file, or to standard output if that is None.

    Users' labels are never read as markup. A stream that takes only ASCII gets stand-ins for
    arrows and bars.
    """

    def __init__(self, file: IO[str] | None) -> None:
        self._console = Console(file=file, highlight=False, force_jupyter=False, soft_wrap=True)
        self.width = self._console.width if self._console.is_terminal else _PIPE_WIDTH

    def fits(self, lines: Sequence[Text]) -> bool:
        """Whether no line would wrap."""
        return max(line.cell_len for line in lines) <= self.width

    def say(self, text: str, style: str = "") -> None:
        """Print one line, in a style of Rich's such as "bold"."""
        self._print_line(Text(escape_controls(text), style))

    def paragraph(self, text: str, style: str = "") -> None:
        """Print running text. A terminal gets it broken between words, and a pipe as one line."""
        if not self._console.is_terminal:
            self.say(text, style)
            return
        for line in textwrap.wrap(escape_controls(text), self.width, break_on_hyphens=False):
            self.say(line, style)

    def section(self, title: str, lines: Sequence[Text]) -> None:
        """Print lines under a title, or nothing if there are no lines."""
        if not lines:
            return
        self.say("")
        self.say(title, "bold")
        for line in lines:
            self._print_line(line)

    def table(self, table: TextTable) -> None:
        """Print a table under its title."""
        self.section(table.title, table_lines(table))

    def _print_line(self, line: Text) -> None:
        line.rstrip()  # Rich strips a Text in place.
        if self._console.options.ascii_only:
            encoding = self._console.encoding
            text = line.plain.translate(_ASCII_STAND_INS)
            line.plain = text.encode(encoding, "replace").decode(encoding)
        self._console.print(line)
