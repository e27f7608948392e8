"""True and false, as people and programs write them."""

import re

from bellmap.parsing.names import cell_text

# The words as people type them, and as spreadsheets write them in their users' languages.
_TRUE = """true t yes y x on 1 1.0 1,0 ✓ ✔ ☑ ✅ wahr ja j vrai oui verdadero verdadeiro
vero si sí sì sim waar prawda tak sant sand sann tosi pravda igaz истина да αληθές 真 是 はい"""
_FALSE = """false f no n off 0 0.0 0,0 ✗ ✘ ☐ ❌ falsch nein faux non falso não onwaar nee
fałsz nie falskt falsk usann epätosi nepravda hamis ложь нет ψευδές 假 否 いいえ"""
_FLAG_OF_WORD = dict.fromkeys(_TRUE.casefold().split(), True)
_FLAG_OF_WORD.update(dict.fromkeys(_FALSE.casefold().split(), False))
# The word inside what a program prints, in lower case: .true., np.true_, tensor(true) or [true].
_PRINTED_FLAG = re.compile(r"(?:[\w.]+[.(])?\W*(?P<word>true|false)[\W_]*")


def read_flag(cell: object) -> bool | None:
    """Return what a cell says, or None if it is neither true nor false."""
    text = cell_text(cell).casefold()
    printed_flag = _PRINTED_FLAG.fullmatch(text)
    word = printed_flag["word"] if printed_flag else text
    return _FLAG_OF_WORD.get(word)
