"""The former name of `news`."""

from roomprint.server.live.news import Changed, Erased, Moved
from roomprint.server.live.news import News as Event

__all__ = ["Changed", "Erased", "Event", "Moved"]
