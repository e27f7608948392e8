"""Writing titled sections to a terminal, a pipe or a notebook."""

from collections.abc import Sequence
from typing import IO

from rich.console import Console
from rich.text import Text

from bellmap.views.wording import visible

_PIPE_WIDTH = 160
_IN_ASCII = str.maketrans("↑↓←→▇…", "^v<>=~")


class Printer:
    def __init__(self, file: IO[str] | None) -> None:
        self._console = Console(file=file, highlight=False, force_jupyter=False, soft_wrap=True)
        self.width = self._console.width if self._console.is_terminal else _PIPE_WIDTH

    def fits(self, lines: Sequence[Text]) -> bool:
        return max(line.cell_len for line in lines) <= self.width

    def say(self, text: str, style: str = "") -> None:
        self._line(Text(visible(text), style))

    def section(self, title: str, lines: Sequence[Text]) -> None:
        if lines:
            self.say("")
            self.say(title, "bold")
            for line in lines:
                self._line(line)

    def _line(self, line: Text) -> None:
        line.rstrip()
        if self._console.options.ascii_only:
            encoding = self._console.encoding
            line.plain = (
                line.plain.translate(_IN_ASCII).encode(encoding, "replace").decode(encoding)
            )
        self._console.print(line)
