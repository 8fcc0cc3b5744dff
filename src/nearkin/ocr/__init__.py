"""Reading text from pictures, by each glyph's nearest examples."""

from nearkin.errors import needs_extra

with needs_extra("ocr"):
    from nearkin.ocr.alphabet import Alphabet
    from nearkin.ocr.reading import read_pages, read_text
    from nearkin.ocr.results import Line, Page, Word
    from nearkin.ocr.teaching import teach

__all__ = ["Alphabet", "Line", "Page", "Word", "read_pages", "read_text", "teach"]
