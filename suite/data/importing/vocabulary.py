"""The words by which people name variables, columns, folders and files."""

import functools
import re

from suite.data.dataset import SIDE_ALIASES, SIDES

SIDE_WORDS = {
    **{side: side for side in SIDES},
    **SIDE_ALIASES,
    **{side + tail: side for side in SIDES for tail in ("set", "data")},
    **{"训练": "train", "训练集": "train", "验证": "val", "验证集": "val", "测试": "test", "测试集": "test"},
}

# The first role that has one of a name's words is the name's role.
_ROLE_WORDS = {
    "classes": "classes classnames categories",
    "label": "label labels lbl class cls classname category gt onehot 标签 类别 类型 分类",
    "profile": "hrrp hrrps profile profiles echo echoes 距离像 一维距离像",
    "cloud": "points cloud clouds pointcloud pointclouds lidar xyz pc pcd pts ply las 点云",
    "elevation": "el ele elev elevation pitch roll depression dep grazing 俯仰 俯仰角",
    "aspect": "aspect aspects asp az azi azim azimuth azimuths angle angles ang theta phi yaw "
    "方位 方位角 角度 姿态角",
    "split": "split subset partition",
    "group": "group",
    "sequence": "sequence seq recording track",
    "frequency": "freq freqs frequency frequencies 频率",
    "cells": "amplitude amp magnitude mag cell cells bin bins gate 幅度 幅值",
    "range": "range ranges distance 距离",
    "maybe label": "y target targets type name names kind 目标 型号 名称",
    "index": "id ids idx index unnamed no number time timestamp file filename path 序号 编号",
    "data": "x data signal signals feature features value values",
}
_ROLES = {role: frozenset(text.split()) for role, text in _ROLE_WORDS.items()}
ANGLE_WORDS = _ROLE_WORDS["aspect"].split() + _ROLE_WORDS["elevation"].split()

# Words that number the pieces of a dataset, and so never name a class.
_COUNTER_WORDS = (
    "part batch chunk fold shard run seq sequence rec recording track day session pass trial take sample "
    "samples data dataset set file frame view scan scans pulse sweep sweeps snr x raw radar mat npy csv"
)
FILLERS = frozenset(_COUNTER_WORDS.split()) | _ROLES["profile"] | _ROLES["cloud"]


def spaced(name: str) -> str:
    """'trainLabels' -> 'train labels'."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("dB", " db")).lower()


@functools.lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """'trainLabels_2' -> ('train', 'labels')."""
    return tuple(re.findall(r"[^\W\d_]+", spaced(name)))


@functools.lru_cache(4096)
def role(name: str) -> str | None:
    """What a variable or column of this name holds. Of `a/b`, a field of a struct, only `b` counts."""
    found = set(words(name.rpartition("/")[2])) - SIDE_WORDS.keys()
    if found == {"set"}:
        return "split"
    return next((role for role, known in _ROLES.items() if found & known), None)


def side(name: str) -> str | None:
    """'x_train' -> 'train'."""
    sides = {SIDE_WORDS[word] for word in words(name) if word in SIDE_WORDS}
    return sides.pop() if len(sides) == 1 else None


def polarisation(name: str) -> str | None:
    """'CoHH' -> 'hh'."""
    return next((w[-2:] for w in words(name) if re.fullmatch(r"(co|cx|cross|[se])?[hv]{2}", w)), None)
