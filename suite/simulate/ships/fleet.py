"""The eight ships. Each shares its length with another, so that length cannot name a class."""

from suite.simulate.ships.solids import Solid, box, hull, tower


def fleet() -> dict[str, list[Solid]]:
    return {
        "container-a": _container_ship(bridge_bay=2),
        "container-b": _container_ship(bridge_bay=3),
        "tanker": _tanker(),
        "cruise-a": _cruise_ship(funnels=[45], lounge=120),
        "cruise-b": _cruise_ship(funnels=[45, 70], lounge=105),
        "lng-carrier": _lng_carrier(),
        "coaster": _coaster(),
        "patrol-boat": _patrol_boat(),
    }


def _container_ship(bridge_bay: int) -> list[Solid]:
    """Sisters with one hull and one cargo, whose deckhouse stands in another bay."""
    solids = [hull(250, 34, 12, bow=40), tower(240, 0.6, 12, 28)]
    for bay, tiers in enumerate([4, 5, 5, 6, 5, 6, 6, 5, 6, 5, 5, 4, 4, 3]):
        aft = 12 + 15 * bay
        if bay == bridge_bay:
            solids += _deckhouse(aft, aft + 12, 30, 12, 38)
        else:
            solids.append(box(aft, aft + 12.2, 28 if bay in (0, 13) else 32, 12, 12 + 2.6 * tiers, 0.7))
    return solids


def _tanker() -> list[Solid]:
    pipes, manifold = box(48, 225, 5, 9, 11), box(122, 134, 36, 9, 12)
    masts = [tower(118, 0.8, 9, 24), tower(238, 0.6, 9, 24)]
    return [
        hull(250, 40, 9, bow=32),
        box(10, 24, 18, 9, 20),
        *_deckhouse(24, 44, 30, 9, 30),
        pipes,
        manifold,
        *masts,
    ]


def _cruise_ship(funnels: list[float], lounge: float) -> list[Solid]:
    """Sisters that differ above the top deck."""
    decks = [box(8 + 5 * n, 152 - 5 * n, 24 - 2 * n, 10 + 6 * n, 16 + 6 * n) for n in range(3)]
    above = [box(lounge, lounge + 16, 16, 28, 32), tower(lounge + 8, 0.7, 32, 42)]
    return [hull(180, 26, 10, bow=36), *decks, *above, *(tower(x, 3.5, 28, 39, 1.4) for x in funnels)]


def _lng_carrier() -> list[Solid]:
    solids = [hull(180, 30, 11, bow=28), *_deckhouse(12, 32, 26, 11, 30), tower(172, 0.6, 11, 24)]
    for x in (52, 81, 110, 139):
        solids += [tower(x, 11, 11, 19, 1.25, 0.4), tower(x, 4, 19, 25, 2.75, 0.4)]
    return [*solids, box(52, 139, 2, 25, 26.5)]


def _coaster() -> list[Solid]:
    hatches = [box(16, 31, 8, 3, 4.5), box(33, 48, 8, 3, 4.5)]
    return [hull(60, 11, 3, bow=11), *_deckhouse(4, 13, 9, 3, 11), *hatches, tower(55, 0.3, 3, 11)]


def _patrol_boat() -> list[Solid]:
    boat, gun = box(5, 12, 3, 3.5, 5.5), tower(47, 1.3, 3.5, 6, 1.3)
    return [hull(60, 10, 3.5, bow=20), box(17, 40, 8, 3.5, 6.5), *_deckhouse(25, 38, 7, 6.5, 11), boat, gun]


def _deckhouse(aft: float, fore: float, width: float, deck: float, roof: float) -> list[Solid]:
    """Cabins, a wider bridge, a mast above it and a funnel behind."""
    length, bridge = fore - aft, roof - 2.5
    return [
        box(aft + 0.3 * length, fore, 0.75 * width, deck, bridge),
        box(aft + 0.5 * length, fore, width, bridge, roof),
        tower(aft + 0.7 * length, 0.4, roof, roof + 0.3 * width),
        tower(aft + 0.15 * length, 0.15 * length, deck, roof),
    ]
