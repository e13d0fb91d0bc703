"""A survey at walking pace: where its scans were taken, given the points that the surveyor marked on the way."""

import numpy as np

from roomprint.arrays import Floats
from roomprint.core.pedometer import NO_PACES, Paces

COVERED = 0.8  # the share of a leg's time for which steps must have been counted


def between_waypoints(time: Floats, waypoint_time: Floats, waypoints: Floats, paces: Paces = NO_PACES) -> Floats:
    """The x and y at each time (times x 2), or NaN before the first waypoint and after the last.

    The surveyor walks straight from each of the `waypoints` (n x 2) to the next. On the leg from a to b,

        position(t) = a + (b - a) · (s(t) - s(t_a)) / (s(t_b) - s(t_a))

    where s is the distance that their steps add up to, so that a pause moves nothing. On a leg without steps, or with
    gaps in their count, s is the time.
    """
    if not len(waypoint_time):
        return np.full((len(time), 2), np.nan)
    order = np.argsort(waypoint_time, kind="stable")
    waypoint_time, waypoints = waypoint_time[order], waypoints[order]
    progress = np.interp(time, waypoint_time, np.arange(len(order)), left=np.nan, right=np.nan)
    counted = paces[np.isfinite(paces["length"])]
    if len(counted) and len(order) > 1:
        leg = np.clip(np.searchsorted(waypoint_time, time) - 1, 0, len(order) - 2)
        walked = _total(counted, "length", waypoint_time)
        metres, seconds = np.diff(walked), np.diff(_total(counted, "seconds", waypoint_time))
        stepped = (metres > 0) & (seconds >= COVERED * np.diff(waypoint_time))
        rows = np.flatnonzero(stepped[leg] & np.isfinite(progress))
        progress[rows] = leg[rows] + (_total(counted, "length", time[rows]) - walked[leg[rows]]) / metres[leg[rows]]
    positions = np.column_stack([np.interp(progress, np.arange(len(order)), axis) for axis in waypoints.T])
    return np.where(np.isnan(progress)[:, None], np.nan, positions)


def _total(paces: Paces, column: str, time: Floats) -> Floats:
    """The sum of the column up to each time, where each pace adds its value evenly over its own seconds."""
    after = np.cumsum(paces[column], dtype=float)
    edges = np.column_stack((paces["time"] - paces["seconds"], paces["time"])).ravel()
    totals = np.column_stack((after - paces[column], after)).ravel()
    return np.asarray(np.interp(time, np.maximum.accumulate(edges), totals))
