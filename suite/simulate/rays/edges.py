"""The wedges of a mesh, in short pieces.

The faces at an edge part the space around it into sectors. Each wide one is a wedge, whichever side of the
surface it is on: the radar never sees those inside a body.
"""

from typing import NamedTuple

import numpy as np

from suite.simulate.rays.surface import Floats, Integers, Surface
from suite.simulate.rays.tracer import Tracer

CREASE = np.radians(30.5)  # faces that meet at less are facets of a smooth surface


class Wedges(NamedTuple):
    frames: Floats  # (W, 3, 3): into the first face; a quarter turn into the sector; along the edge
    angles: Floats  # of the sector
    faces: Integers  # (W, 2): where the sector starts and ends
    lengths: Floats  # of each of a wedge's pieces
    wedge: Integers  # of each piece
    middles: Floats
    lookouts: Floats  # just off each piece, inside its sector


def find_wedges(surface: Surface, tracer: Tracer, size: float) -> Wedges:
    sides = surface.sides
    start, step = sides.start, sides.step
    lengths = np.linalg.norm(step, axis=1)
    along = step / lengths[:, None]
    # Around each edge from its first face, every face's sector ends at the next face.
    first = sides.inward[np.searchsorted(sides.edge, sides.edge)]
    turn = np.arctan2(np.vecdot(np.cross(along, first), sides.inward), np.vecdot(first, sides.inward))
    order = np.lexsort([turn, sides.edge])
    turn, last = turn[order], np.r_[sides.edge[1:] != sides.edge[:-1], True]
    ends = np.where(last, turn[np.searchsorted(sides.edge, sides.edge)] + 2 * np.pi, np.roll(turn, -1))
    wide = ends - turn > np.pi + CREASE
    chosen, angles = order[wide], (ends - turn)[wide]
    following = np.where(last, order[np.searchsorted(sides.edge, sides.edge)], np.roll(order, -1))
    faces = sides.face[np.c_[chosen, following[wide]]]
    inward, along = sides.inward[chosen], along[chosen]
    frames = np.stack([inward, np.cross(along, inward), along], 1)
    counts = np.ceil(lengths[chosen] / size - 1e-6).astype(np.int64)
    wedge = np.repeat(np.arange(len(chosen)), counts)
    share = (np.arange(len(wedge)) - (np.cumsum(counts) - counts)[wedge] + 0.5) / counts[wedge]
    middles = start[chosen][wedge] + share[:, None] * step[chosen][wedge]
    outward = np.cos(angles / 2)[:, None] * frames[:, 0] + np.sin(angles / 2)[:, None] * frames[:, 1]
    lookouts = middles + 2 * surface.contact * outward[wedge]
    # A sheet that goes on in another part, with no shared corners, has no edge there.
    across = np.cross(along, outward)[wedge]
    free = tracer.is_clear(lookouts + surface.contact * across, -across, 2 * surface.contact)
    return Wedges(frames, angles, faces, lengths[chosen] / counts, wedge[free], middles[free], lookouts[free])
