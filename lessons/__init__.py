"""The course. The numbered files are its lessons; the other modules are what they call."""

if __name__ != "tinynli.lessons":
    raise ImportError("this package is named tinynli.lessons: write `from tinynli import lessons`")

from tinynli.lessons.checking import check
from tinynli.lessons.helpers import quick_train, show_source

__all__ = ["check", "quick_train", "show_source"]
