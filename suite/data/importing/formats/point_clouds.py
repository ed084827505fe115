"""The cloud formats with headers: PLY, PCD and LAS."""

import itertools
import re
import struct
from pathlib import Path

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Cloud, check_size
from suite.data.importing.options import Job
from zoo.errors import require

_POINT_BYTES = 24


def read_ply(path: str, job: Job) -> Cloud:
    from trimesh.exchange.ply import load_ply

    with Path(path).open("rb") as file:
        stated = re.search(rb"element\s+vertex\s+(\d+)", file.read(2**16))
        if stated is None:
            raise ValueError("no vertex element")
        check_size(path, int(stated[1]) * _POINT_BYTES)
        file.seek(0)
        points = load_ply(file, fix_texture=False, skip_materials=True).get("vertices", np.empty((0, 3)))
    return _complete(path, points, int(stated[1]))


def read_pcd(path: str, job: Job) -> Cloud:
    from pypcd4 import Encoding, MetaData, PointCloud

    with Path(path).open("rb") as file:
        lines = []
        for line in itertools.islice(file, 100):
            lines.append(line.decode().strip())
            if line.startswith(b"DATA"):
                break
        header = MetaData.parse_header(lines)
        require(sum(header.count) <= 4096, f"{path} claims {sum(header.count):,} values a point.")
        check_size(path, header.points * header.build_dtype().itemsize)
        if header.data == Encoding.BINARY_COMPRESSED:
            check_size(path, struct.unpack("II", file.read(8))[1])
        file.seek(0)
        records = np.atleast_1d(PointCloud.from_fileobj(file).pc_data)
    cloud = _complete(path, np.column_stack([records[axis] for axis in "xyz"]), header.points)
    empty = np.isnan(cloud.points).all(1)
    if header.height > 1 and empty.any():  # an organised cloud marks a beam without a return by NaN
        job.note("Left out the beams without a return of organised clouds", [Path(path).name])
        return Cloud(cloud.points[~empty])
    return cloud


def read_las(path: str, job: Job) -> Cloud:
    import laspy

    with laspy.open(path, read_evlrs=False) as file:
        header = file.header
        size = header.point_count * header.point_format.size
        check_size(path, size)
        require(
            header.offset_to_point_data + size <= Path(path).stat().st_size,
            f"{path} is cut short: its header claims {header.point_count:,} points.",
        )
        points = file.read_points(-1)
    return Cloud(np.column_stack([points.x, points.y, points.z]))


def _complete(path: str, points: Array, stated: int) -> Cloud:
    require(len(points) == stated, f"{path} is cut short: it has {len(points):,} of its {stated:,} points.")
    return Cloud(np.asarray(points, np.float64))
