"""The twelve types. Lengths are in widths of a typical bus, and a build is then scaled to its own size."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from suite.simulate.rays.surface import Floats
from suite.simulate.sats.parts import (
    Part,
    X,
    Y,
    Z,
    boom,
    box,
    dish,
    drum,
    lathe,
    nozzle,
    plate,
    rotation,
    wing,
)

TOLERANCE = 0.15  # each length of a build is within this share of its type's


class Workshop:
    """Gathers the parts of one build. The first is its bus."""

    def __init__(self, random: np.random.RandomState) -> None:
        self.random = random
        self.parts: list[Part] = []
        self.sun = random.uniform(0, 180)  # the wings of a build all track it

    def about(self, *lengths: float) -> Floats:
        return np.array(lengths) * self.random.uniform(1 - TOLERANCE, 1 + TOLERANCE, len(lengths))

    def near(self, direction: Floats, degrees: float) -> Floats:
        axis = np.cross(direction, self.random.normal(size=3))
        return rotation(axis, self.random.uniform(0, degrees)) @ direction

    def add(self, parts: Part | Iterable[Part], direction: Floats = Z, place: Floats = 0 * Z) -> None:
        self.parts += [p.along(direction).at(place) for p in ([parts] if isinstance(parts, Part) else parts)]

    def wings(self, roots: Iterable[tuple[Floats, Floats]], width: float, length: float, yoke: float) -> None:
        """One at each (direction, place)."""
        (width, length, yoke), panels = self.about(width, length, yoke), self.random.randint(2, 4)
        for direction, place in roots:
            self.add(wing(width, length, panels, yoke, self.sun * np.sign(direction.sum())), direction, place)

    def dish(self, radius: float, direction: Floats, place: Floats, mast: float = 0.15) -> None:
        radius, mast = self.about(radius, mast)
        self.add(boom(mast, 0.03), direction, place)
        self.add(dish(radius), self.near(direction, 25), place + mast * direction)

    def fit_out(self) -> None:
        """Equipment boxes and whip antennas, on any type alike, anywhere on the bus."""
        corners = self.parts[0].vertices[self.parts[0].faces]
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        size = np.sqrt(areas.sum() / 12)
        for number in range(self.random.randint(2, 5)):
            face = corners[self.random.choice(len(areas), p=areas / areas.sum())]
            place, normal = self.random.dirichlet([1, 1, 1]) @ face, np.cross(*(face[1:] - face[0]))
            normal *= (1 if normal @ place > 0 else -1) / np.linalg.norm(normal)
            lengths = size * self.random.uniform(0.1, 0.25, 3)
            self.add(boom(2 * lengths[0], 0.008) if number == 2 else box(*lengths), normal, place)


def _sides(reach: float, z: float = 0, axis: Floats = X) -> list[tuple[Floats, Floats]]:
    return [(sign * axis, sign * reach * axis + z * Z) for sign in (1, -1)]


def _boxed(shop: Workshop, x: float, y: float, z: float) -> Floats:
    """A box bus. Gives its half lengths."""
    shop.add(box(*(lengths := shop.about(x, y, z))))
    return lengths / 2


def navigation(shop: Workshop) -> None:
    x, y, z = _boxed(shop, 0.9, 0.9, 0.9)
    shop.wings(_sides(x), 0.8, 1.4, 0.3)
    for turn in np.radians([0, 90, 180, 270]):
        shop.add(nozzle(0.1, 0.3), Z, np.array([x * np.cos(turn) / 2, y * np.sin(turn) / 2, z]))


def relay(shop: Workshop) -> None:
    x, y, z = _boxed(shop, 0.8, 0.8, 1.0)
    shop.wings(_sides(x), 0.65, 1.5, 0.4)
    for direction, place in _sides(y, -z / 2, Y):
        shop.dish(0.5, (direction + 2 * Z) / np.sqrt(5), place + 0.4 * direction)
        shop.add(boom(0.4, 0.03), direction, place)
    shop.add(nozzle(*shop.about(0.15, 0.3)), -Z, -z * Z)


def weather(shop: Workshop) -> None:
    x, _, z = _boxed(shop, 0.9, 0.9, 0.9)
    shop.wings(_sides(x)[:1], 1.0, 1.4, 0.35)
    (length,) = shop.about(1.4)
    shop.add([boom(length), nozzle(*shop.about(0.2, 0.5)).at(length * Z)], -X, -x * X)
    shop.add(drum(*shop.about(0.2, 0.4)), Z, z * Z)


def flat_pack(shop: Workshop) -> None:
    _, y, z = _boxed(shop, 1.4, 0.8, 0.15)
    width, length = shop.about(1.2, 2.8)
    shop.add(wing(width, length, 4, 0.15, shop.random.uniform(-30, 30)), Z, y * Y + z * Z)


def radar_imager(shop: Workshop) -> None:
    x, y, z = _boxed(shop, 0.7, 0.7, 1.3)
    (width, length), roll = shop.about(0.55, 3.4), shop.random.uniform(20, 35)
    shop.add(box(width, length, 0.06).turned(Y, roll), Z, (z + 0.15) * Z)
    shop.wings(_sides(x, -z / 2), 0.6, 1.1, 0.15)
    shop.add(boom(0.15, min(x, y) / 3), Z, z * Z)


def optical_imager(shop: Workshop) -> None:
    radius, length, tube = shop.about(0.6, 1.0, 0.8)
    shop.add(drum(radius, length, 6))
    shop.add(lathe([(0.6 * radius, 0), (0.6 * radius, tube)]), Z, length / 2 * Z)
    width, reach = shop.about(0.6, 1.3)
    petal = plate(width, 0.9 * radius, 0.9 * radius + reach, dark=True).turned(Z, 90).along(X)
    shop.add([petal.turned(Z, turn) for turn in (0, 120, 240)], Z, -length / 2 * Z)


def telescope(shop: Workshop) -> None:
    radius, aft, tube = shop.about(0.45, 0.9, 1.7)
    shop.add(lathe([(0, -aft), (radius, -aft), (radius, 0), (0, 0)]))
    shop.add(lathe([(bore := 0.75 * radius, 0), (bore, tube)]))
    door = lathe([(0, 0), (bore, 0)]).at(-bore * Y).turned(X, -shop.random.uniform(80, 110))
    shop.add(door, Z, tube * Z + bore * Y)
    width, length, yoke = shop.about(1.5, 0.6, 0.35)
    for direction, place in _sides(bore, 0.2):
        shop.add(wing(width, length, 1, yoke, shop.sun * direction[0]), direction, place)


def capsule(shop: Workshop) -> None:
    radius, module, cabin = shop.about(0.5, 0.9, 0.7)
    shop.add(lathe([(0, -module), (radius, -module), (radius, 0), (0.35 * radius, cabin), (0, cabin)]))
    shop.wings(_sides(radius, -0.6 * module), 0.6, 1.3, 0.2)
    shop.add(nozzle(*shop.about(0.15, 0.25)), -Z, -module * Z)


def freighter(shop: Workshop) -> None:
    radius, length = shop.about(0.45, 1.9)
    shop.add(drum(radius, length))
    roots = [rotation(Z, turn) @ X for turn in (25, -25, 155, -155)]
    shop.wings([(root, radius * root - 0.35 * length * Z) for root in roots], 0.35, 1.4, 0.15)
    shop.add(drum(*shop.about(0.2, 0.3)), Z, length / 2 * Z)


def upper_stage(shop: Workshop) -> None:
    radius, half, dome = shop.about(0.42, 1.0, 0.25)
    shop.add(
        lathe(
            [
                (0, -half - dome),
                (radius, -half),
                (radius, half),
                (0.6 * radius, half + dome),
                (0, half + dome),
            ]
        )
    )
    shop.add(nozzle(*shop.about(0.33, 0.7)), -Z, -(half + 0.7 * dome) * Z)


def spinner(shop: Workshop) -> None:
    radius, length = shop.about(0.5, 1.5)
    shop.add(replace(drum(radius, length), dark=True))
    (mast,) = shop.about(0.6)
    shop.add(boom(2 * mast), Z, length / 2 * Z)
    shop.dish(0.42, (X + 0.3 * Z) / np.hypot(1, 0.3), (length / 2 + mast) * Z, 0.05)
    shop.add(nozzle(*shop.about(0.15, 0.3)), -Z, -length / 2 * Z)


def probe(shop: Workshop) -> None:
    radius, length, short, long = shop.about(0.45, 0.4, 0.9, 1.6)
    shop.add(drum(radius, length, 8))
    shop.add(dish(*shop.about(0.85)), Z, length / 2 * Z)
    shop.add([boom(short), drum(*shop.about(0.12, 0.5)).at(short * Z)], shop.near(X, 15), 0.9 * radius * X)
    shop.add([boom(long), box(*shop.about(0.2, 0.2, 0.2)).at(long * Z)], shop.near(-X, 25), -0.9 * radius * X)


_BUILDERS = [navigation, relay, weather, flat_pack, radar_imager, optical_imager]
_BUILDERS += [telescope, capsule, freighter, upper_stage, spinner, probe]
TYPES: dict[str, Callable[[Workshop], None]] = {each.__name__.replace("_", "-"): each for each in _BUILDERS}


def build(kind: str, size: float, random: np.random.RandomState) -> list[Part]:
    """A new build of a type, whose two farthest points are `size` metres apart."""
    TYPES[kind](shop := Workshop(random))
    shop.fit_out()
    scale = size / pdist(np.concatenate([part.vertices for part in shop.parts])).max()
    return [replace(part, vertices=part.vertices * scale) for part in shop.parts]
