"""Refusing outlines that would take too long to mend."""

from collections.abc import Sequence

import numpy as np
import shapely

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Outline

MOST_CORNERS = 10_000  # of one outline
MOST_CROSSINGS = 10_000  # of a whole layout
AT_ONCE = 50  # walls


def check_walls(outlines: Sequence[Outline], source: str) -> None:
    """An outline whose walls cross is cut at every crossing, and n walls can have n² of them."""
    left = MOST_CROSSINGS
    for outline in outlines:
        if sum(map(len, (outline.points, *outline.holes))) > MOST_CORNERS:
            raise RoomprintError(
                f"{source}: The outline of {outline.room!r:.60} has over {MOST_CORNERS:,} corners. Simplify it."
            )
        polygon = shapely.Polygon(outline.points, outline.holes)
        if not polygon.is_valid:
            left -= _crossings(polygon, left)
        if left < 0:
            raise RoomprintError(
                f"{source}: Walls cross each other over {MOST_CROSSINGS:,} times, as in the outline of "
                f"{outline.room!r:.60}. List its corners in their order around the room."
            )


def _crossings(polygon: shapely.Polygon, most: int) -> int:
    """Counting stops soon after `most`."""
    rings = map(shapely.get_coordinates, shapely.get_rings(polygon))
    walls = np.concatenate([shapely.linestrings(np.stack((ring[:-1], ring[1:]), axis=1)) for ring in rings])
    tree = shapely.STRtree(walls)
    twice = 0  # each is found from both of its walls
    for first in range(0, len(walls), AT_ONCE):
        twice += tree.query(walls[first : first + AT_ONCE], "crosses").shape[1]
        if twice // 2 > most:
            break
    return twice // 2
