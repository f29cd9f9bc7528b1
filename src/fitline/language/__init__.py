"""Texts that can be shown in English or in Chinese."""

from fitline.language.catalogue import LANGUAGES, in_language, pieces, translated
from fitline.language.message import Message, commas, sentences
from fitline.language.remarks import parts_of, remark

__all__ = [
    "LANGUAGES",
    "Message",
    "commas",
    "in_language",
    "parts_of",
    "pieces",
    "remark",
    "sentences",
    "translated",
]
