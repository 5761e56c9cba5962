"""How far what OCR read is from what was written, given how stylised letters get misread."""

import unicodedata
from functools import lru_cache
from itertools import permutations

_SAME = str.maketrans("01l58", "oiisb")
# After folding. Vowels stay apart, because they make different words: WIN and WON.
_GROUPS = (
    *("a34", "a9", "as", "aj", "a2", "ad", "e3", "e6", "ec", "ef", "b36", "g96", "gq", "gc", "gs"),
    *("odq", "oc", "o9", "z2", "z7", "t7", "it", "ij", "uv", "vy", "y4", "mn", "nh", "hk", "rp"),
)
_LOOK_ALIKES = {
    pair for group in _GROUPS for pair in permutations(group, 2) if not "".join(pair).isdigit()
}
_LOOK_ALIKE, _GAP, _OTHER = 0.4, 0.8, 1.0
_A_LETTER = 0.115  # what each letter of a phrase adds to the errors that it may have
_SHORTEST = 5  # one letter apart, shorter words are other words


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    bare = unicodedata.normalize("NFKD", text).casefold()
    return "".join(filter(str.isalnum, bare)).translate(_SAME)


@lru_cache(maxsize=4096)
def misreading(written: str, read: str) -> float | None:
    """The edit distance between folded texts, or None when they are different words."""
    if written == read:
        return 0
    if len(written) < _SHORTEST or abs(len(written) - len(read)) > 1:
        return None
    # Each letter that is nowhere in the other word costs at least this, and most pairs end here.
    if _LOOK_ALIKE * sum(a not in read for a in written) > _A_LETTER * len(written) + 1e-9:
        return None
    row = [_GAP * n for n in range(len(read) + 1)]
    for a in written:
        above, row = row, [row[0] + _GAP]
        for n, b in enumerate(read):
            row.append(
                min(above[n] + _swap(a, b, len(written)), above[n + 1] + _GAP, row[n] + _GAP)
            )
    return row[-1] if row[-1] <= _A_LETTER * len(written) else None


def _swap(written: str, read: str, length: int) -> float:
    if written == read:
        return 0
    # In a short word, only a digit is sure to be a misreading: START is not STARS.
    cheap = (written, read) in _LOOK_ALIKES and (length >= 7 or read.isdigit())
    return _LOOK_ALIKE if cheap else _OTHER
