"""Texts that can be shown in English or in Chinese."""

from fitline.language.catalogue import (
    LANGUAGES,
    checked_language,
    in_language,
    language_in_use,
    pieces,
    translated,
)
from fitline.language.message import Message, commas, sentences
from fitline.language.remarks import parts_of, remark

__all__ = [
    "LANGUAGES",
    "Message",
    "checked_language",
    "commas",
    "in_language",
    "language_in_use",
    "parts_of",
    "pieces",
    "remark",
    "sentences",
    "translated",
]
