"""Numeric problems, and the parser for students' answers."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from sdt.errors import InputError

_MAX_ANSWER_LENGTH = 40
_MIXED_NUMBER = re.compile(r"([+-]?) ?(\d+) (\d+) ?/ ?(\d+)")


@dataclass(frozen=True)
class Problem:
    question: str
    answer: float
    tolerance: float
    solution: str
    hint: str = ""
    common_errors: Mapping[float, str] = field(default_factory=dict)
    """Maps the result of each common mistake to its feedback."""

    def is_correct(self, value: float) -> bool:
        return self._is_close(value, self.answer)

    def get_advice(self, value: float) -> str:
        if self.is_correct(value / 100) and 0 < self.answer < 1:
            return "That looks like a percentage: add a % sign, or give it as a fraction of 1."
        matches = (advice for result, advice in self.common_errors.items() if self._is_close(value, result))
        return next(matches, self.hint)

    def _is_close(self, value: float, target: float) -> bool:
        return abs(value - target) <= self.tolerance * (1 + 1e-9)


def parse_number(text: str) -> float:
    """Parse 0.75, 0,75, 75%, 3/4, 2 1/2, 2½, 7.5e-1, −3 or 13 dB."""
    # NFKC alone would turn 2½ into 21/2, and 10² into 102.
    text = re.sub(r"[¼-¾⅐-⅞²³¹⁰⁴-⁹]", r" \g<0>", text)
    text = unicodedata.normalize("NFKC", text).lower().translate(str.maketrans("−–⁄", "--/"))
    text = " ".join(text.split()).removesuffix("db").strip()
    if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", text):
        raise InputError("that comma could be a thousands or a decimal separator. Omit it, or use a point.")
    try:
        value = _evaluate_fraction(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)
    except ValueError, ArithmeticError:
        value = math.nan
    if not math.isfinite(value) or len(text) > _MAX_ANSWER_LENGTH:
        raise InputError("type one number, such as 0.75, 3/4 or 75%.")
    return value


def _evaluate_fraction(text: str) -> float:
    if match := _MIXED_NUMBER.fullmatch(text):
        return (int(match[2]) + int(match[3]) / int(match[4])) * (-1 if match[1] == "-" else 1)
    # Between digits, a space is valid only as a thousands separator. float rejects the remaining ones.
    text = re.sub(r"(?<!\d) | (?!\d)| (?=\d{3}\b)", "", text)
    numerator, slash, denominator = text.replace(",", ".").partition("/")
    return float(numerator) / (float(denominator) if slash else 1)
