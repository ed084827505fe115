"""The formats that hold nothing but a cloud."""

import io
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Source
from suite.data.importing.notes import stop
from suite.data.limits import check_size
from suite.data.off import parse_off
from zoo.errors import require


def read_ply(source: Source) -> Array:
    from trimesh.exchange.ply import load_ply

    header, body = _split(source.path, rb"end_header")
    header = re.sub(rb"(?m)^(comment|obj_info).*\n", b"", header)  # in any encoding, and saying anything
    stated = int(re.findall(rb"element\s+vertex\s+(\d+)", header)[0])
    check_size(source.path, stated * 24)
    try:
        mesh = load_ply(io.BytesIO(header + body), fix_texture=False, skip_materials=True)
    except ValueError:
        faces = "has faces with unequal numbers of corners, which trimesh cannot read in a binary file"
        problem = f"{source.path} {faces}, or is cut short. Save it with triangles only, or with no faces."
        require(b"binary" not in header or b"property list" not in header, problem)
        raise
    return _whole(source, mesh.get("vertices", np.empty((0, 3))), stated)


def read_pcd(source: Source) -> Array:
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
    stream: Any = io.BytesIO(header.compose_header().encode() + body)
    records = PointCloud.from_fileobj(stream).pc_data
    return _whole(source, np.column_stack([records[axis] for axis in "xyz"]), header.points)


def read_las(source: Source) -> Array:
    import laspy

    with laspy.open(source.path, read_evlrs=False) as file:
        check_size(source.path, file.header.point_count * file.header.point_format.size)
        points = file.read_points(-1)
    withheld = np.array(points.withheld, bool)
    source.note("Left out the points marked as withheld", [Path(source.path).name] * bool(withheld.any()))
    return _whole(source, np.column_stack([points.x, points.y, points.z]), file.header.point_count)[~withheld]


def read_off(source: Source) -> Array:
    return parse_off(_bytes(source.path))[0]


def read_bin(source: Source) -> Array:
    path, values, content = source.path, source.recipe.bin_values, _bytes(source.path)
    require(content, f"{path} is empty.")
    if not values:
        question = "If it is a cloud of float32 values, how many has a point? KITTI has 4, and nuScenes 5."
        raise stop(f"{path} is raw binary data. {question}", "--bin-values 4", "--exclude GLOB")
    require(len(content) % (4 * values) == 0, f"{path} is cut short, or has not {values} values a point.")
    return np.frombuffer(content, "<f4").reshape(-1, values)


def _bytes(path: str) -> bytes:
    check_size(path, Path(path).stat().st_size)
    return Path(path).read_bytes()


def _split(path: str, last_word: bytes) -> tuple[bytes, bytes]:
    """The header, up to the line that starts with `last_word`, and the rest."""
    content = _bytes(path)
    if not (end := re.search(rb"(?m)^\s*" + last_word + rb".*\n", content[: 2**20])):
        raise ValueError("its header has no end")
    return content[: end.end()], content[end.end() :]


def _whole(source: Source, points: Array, stated: int) -> Array:
    require(len(points) == stated, f"{source.path} is cut short, at {len(points):,} of {stated:,} points.")
    return points
