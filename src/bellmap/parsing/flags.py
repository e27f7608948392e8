"""True and false, as people and programs write them."""

from bellmap.parsing.sheets import as_typed

_TRUE = "true t yes y x on 1 1.0 1,0 wahr ja j vrai oui verdadero verdadeiro vero si sí sì sim waar"
_FALSE = "false f no n off 0 0.0 0,0 falsch nein faux non falso não onwaar nee"
_FLAGS = dict.fromkeys([*_TRUE.split(), *"✓✔☑✅"], True) | dict.fromkeys(
    [*_FALSE.split(), *"✗✘☐❌"], False
)


def read_flag(cell: object) -> bool | None:
    """Return what a cell says, or None if it is neither true nor false."""
    return _FLAGS.get(as_typed(cell).casefold())
