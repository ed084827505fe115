"""The formats that hold nothing but a cloud."""

import io
import re
import struct
from pathlib import Path

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Contents, Source
from suite.data.importing.notes import settle
from suite.data.limits import check_size
from zoo.errors import ZooError, require


def read_ply(source: Source) -> Contents:
    from trimesh.exchange.ply import load_ply

    header, body = _split(source.path, rb"end_header")
    header = re.sub(rb"(?m)^(comment|obj_info).*\n", b"", header)  # in any encoding, and saying anything
    stated = int(re.findall(rb"element\s+vertex\s+(\d+)", header)[0])
    check_size(source.path, stated * 24)
    try:
        mesh = load_ply(io.BytesIO(header + body), fix_texture=False, skip_materials=True)
    except ValueError:
        require(
            b"binary" not in header or b"property list" not in header,
            f"{source.path} has faces with unequal numbers of corners, which trimesh cannot read in a binary "
            "file, or is cut short. Save it with triangles only, or with no faces.",
        )
        raise
    return _cloud(source, mesh.get("vertices", np.empty((0, 3))), stated)


def read_pcd(source: Source) -> Contents:
    from pypcd4 import Encoding, MetaData, PointCloud

    # The library wants version 0.7 in UTF-8, with its counts, and single spaces.
    top, body = _split(source.path, rb"DATA")
    lines = {words[0]: words for line in top.decode("latin-1").split("\n") if (words := line.split())}
    lines = {"COUNT": ["COUNT", *"1" * (len(lines["FIELDS"]) - 1)]} | lines | {"VERSION": ["VERSION", "0.7"]}
    header = MetaData.parse_header([" ".join(words) for words in lines.values()])
    require(sum(header.count) <= 4096, f"{source.path} claims {sum(header.count):,} values a point.")
    check_size(source.path, header.points * header.build_dtype().itemsize)
    if header.data == Encoding.BINARY_COMPRESSED:
        check_size(source.path, struct.unpack("II", body[:8])[1])
    elif header.data == Encoding.ASCII:
        body = b"\n".join(b" ".join(line.split()) for line in body.splitlines())
    records = np.atleast_1d(
        PointCloud.from_fileobj(io.BytesIO(header.compose_header().encode() + body)).pc_data
    )
    return _cloud(source, np.column_stack([records[axis] for axis in "xyz"]), header.points)


def read_las(source: Source) -> Contents:
    import laspy

    with laspy.open(source.path, read_evlrs=False) as file:
        header = file.header
        check_size(source.path, size := header.point_count * header.point_format.size)
        whole = (
            header.are_points_compressed
            or header.offset_to_point_data + size <= Path(source.path).stat().st_size
        )
        require(whole, f"{source.path} is cut short: its header claims {header.point_count:,} points.")
        points = file.read_points(-1)
    withheld = np.array(points.withheld, bool)
    source.note("Left out the points marked as withheld", [Path(source.path).name] * bool(withheld.any()))
    return Contents({"points": np.column_stack([points.x, points.y, points.z])[~withheld]})


def read_off(source: Source) -> Contents:
    from trimesh.exchange.off import load_off

    check_size(source.path, Path(source.path).stat().st_size)
    return Contents({"points": load_off(io.StringIO(Path(source.path).read_text("latin-1")))["vertices"]})


def read_bin(source: Source) -> Contents:
    values, size = source.recipe.bin_values, Path(source.path).stat().st_size
    require(size, f"{source.path} is empty.")
    if not values:
        raise ZooError(
            f"{source.path} is raw binary data. If it is a cloud of float32 values, x, y and z first, how many "
            f"has a point? KITTI has 4, and nuScenes 5. {settle('--bin-values 4', '--exclude GLOB')}"
        )
    check_size(source.path, size)
    require(size % (4 * values) == 0, f"{source.path} is cut short, or has not {values} values a point.")
    return Contents({"points": np.fromfile(source.path, "<f4").reshape(-1, values)[:, :3]})


def _split(path: str, last_word: bytes) -> tuple[bytes, bytes]:
    """The header, up to the line that starts with `last_word`, and the rest."""
    check_size(path, Path(path).stat().st_size)
    content = Path(path).read_bytes()
    if not (end := re.search(rb"(?m)^\s*" + last_word + rb".*\n", content[: 2**20])):
        raise ValueError("its header has no end")
    return content[: end.end()], content[end.end() :]


def _cloud(source: Source, points: Array, stated: int) -> Contents:
    require(
        len(points) == stated, f"{source.path} is cut short: it has {len(points):,} of its {stated:,} points."
    )
    return Contents({"points": points})
