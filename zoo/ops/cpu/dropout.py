"""Torch's own dropout masks, from its generator's state. It draws them one by one, and this a block at a
time.

The generator is the Mersenne Twister of Matsumoto and Nishimura 1998, and each mask value takes two draws.
"""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, serial

_WORDS, _REACH = 624, 397
_U = np.uint32
# In torch's state, as 64-bit words: how many draws are left plus one, the next draw's place, and the twister.
_LEFT, _NEXT, _FIRST = 1, 2, 3


@serial
def _twist(old: Array, after: Array, far: Array, new: Array) -> None:
    for n in range(len(new)):
        mixed = _U(old[n] & _U(0x80000000) | after[n] & _U(0x7FFFFFFF))
        new[n] = far[n] ^ _U(mixed >> _U(1)) ^ (_U(0x9908B0DF) if mixed & _U(1) else _U(0))


@inlined
def _tempered(word: np.uint32) -> np.uint32:
    word = _U(word ^ word >> _U(11))
    word = _U(word ^ _U(word << _U(7)) & _U(0x9D2C5680))
    word = _U(word ^ _U(word << _U(15)) & _U(0xEFC60000))
    return _U(word ^ word >> _U(18))


@serial
def _choose(draws: Array, limit: int, scale: np.float32, out: Array) -> None:
    high, low = _U(limit >> 32), _U(limit & 0xFFFFFFFF)
    for n in range(len(out)):
        first, second = _U(_tempered(draws[2 * n]) & _U(2**21 - 1)), _tempered(draws[2 * n + 1])
        out[n] = scale if (first < high) | ((first == high) & (second < low)) else np.float32(0)


@serial
def _fill(twister: Array, place: int, limit: int, scale: np.float32, out: Array) -> int:
    """`scale` where 53 bits of two draws are below `limit`, else 0. It gives the next draw's place."""
    both, done, lag = np.empty(2 * _WORDS, np.uint32), 0, _WORDS - _REACH  # a block, and the next
    both[:_WORDS], end = twister, _WORDS
    while True:
        count = min((end - place) // 2, len(out) - done)
        _choose(both[place:], limit, scale, out[done : done + count])
        done, place = done + count, place + 2 * count
        if end > _WORDS:
            for n in range(_WORDS):
                both[n] = both[n + _WORDS]
            place -= _WORDS
        if done == len(out):
            twister[:] = both[:_WORDS]
            return place
        for n in range(0, _WORDS, lag):  # a word depends on the one `lag` before it
            _twist(both[n:], both[n + 1 :], both[n + _REACH :], both[n + _WORDS : n + _WORDS + lag])
        end = 2 * _WORDS


def scaled_mask(count: int, keep: float, generator: torch.Generator) -> Tensor:
    """`torch.empty(count).bernoulli_(keep, generator=generator) / keep`, for a count above 0."""
    state, out = generator.get_state(), empty(count)
    words, left = state.numpy().view(np.uint64), state.numpy().view(np.int32)[2 * _LEFT :]
    scale, limit = np.float32(1) / np.float32(keep), math.ceil(keep * 2**53)
    place = _fill(words[_FIRST : _FIRST + _WORDS], _WORDS + 1 - int(left[0]), limit, scale, out.numpy())
    left[0], words[_NEXT] = _WORDS + 1 - place, place
    generator.set_state(state)
    return out


@cache
def is_torchs() -> bool:
    """Some builds of torch draw their masks in another way."""
    ours, theirs = (torch.Generator("cpu").manual_seed(0) for _ in range(2))
    expected = torch.empty(2_000, dtype=torch.float32, device="cpu").bernoulli_(0.7, generator=theirs) / 0.7
    return scaled_mask(2_000, 0.7, ours).equal(expected) and ours.get_state().equal(theirs.get_state())
