"""Work sharing inside a compiled loop, whose tasks are too short to hand out from Python.

The loop posts a task in parts on a *board*, an array of integers. It claims parts, as do helper
threads that spin on the board. It never waits for a helper to arrive, only to end a claimed part.
"""

import os
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skewsvm.core.arrays import Indices
from skewsvm.core.compiler import inlined
from skewsvm.core.threads import Result, join, shared_pool

#: A board starts as zeros. The places from `TASK` up to `BOARD_SIZE` describe the posted task.
_HELPERS, _CLOSED, _UNCLAIMED, _UNFINISHED, TASK = range(5)
BOARD_SIZE = 16
# Coordinates compared in some ten microseconds. Smaller parts cost more to hand over than to do.
_WORK_PER_PART = 600_000
_PARTS_PER_THREAD = 4


def _address(context: Any, builder: Any, board: Any, values: Any) -> Any:
    return builder.gep(context.make_array(board)(context, builder, values[0]).data, [values[1]])


@intrinsic
def _add(typing: Any, board: Any, place: Any, amount: Any) -> Any:
    """Add atomically, and return the value from before. Earlier writes are seen with it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, board, values)
        return builder.atomic_rmw("add", address, values[2], "seq_cst")

    return types.intp(board, types.intp, types.intp), emit


@intrinsic
def _read(typing: Any, board: Any, place: Any) -> Any:
    """Read atomically, so that a loop sees what another thread writes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, board, values)
        return builder.load_atomic(address, "seq_cst", types.intp.bitwidth // 8)

    return types.intp(board, types.intp), emit


@intrinsic
def _replace(typing: Any, board: Any, place: Any, old: Any, new: Any) -> Any:
    """Compare and swap: whether the value was still `old`, and so is now `new`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        swap = builder.cmpxchg(_address(context, builder, board, values), *values[2:], "seq_cst")
        return builder.extract_value(swap, 1)

    return types.boolean(board, types.intp, types.intp, types.intp), emit


@intrinsic
def _yield_core(typing: Any) -> Any:
    """Let another thread run, so that spinning costs a busy machine little."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if os.name == "posix":
            module, kind = builder.module, ir.FunctionType(ir.IntType(32), [])
            function = module.globals.get("sched_yield") or ir.Function(module, kind, "sched_yield")
            builder.call(function, [])

    return types.void(), emit


@inlined
def part_count(board: Indices, work: int) -> int:
    """How many parts a task is worth, by the coordinates that it compares."""
    most = _PARTS_PER_THREAD * (board[_HELPERS] + 1) if board[_HELPERS] else 1
    return int(max(1, min(most, work // _WORK_PER_PART)))


@inlined
def post(board: Indices, parts: int) -> None:
    """Offer the parts of the task that has just been described."""
    _add(board, _UNFINISHED, parts)
    _add(board, _UNCLAIMED, parts)


@inlined
def claim(board: Indices, is_helper: bool) -> int:
    """A part to do. Or -1: to a helper when the board closes, to the loop when its task is done."""
    while not _read(board, _CLOSED) if is_helper else _read(board, _UNFINISHED):
        left = _read(board, _UNCLAIMED)
        if left > 0 and _replace(board, _UNCLAIMED, left, left - 1):
            return int(left - 1)
        if left == 0:
            _yield_core()
    return -1


@inlined
def finish(board: Indices) -> None:
    """Report that a claimed part is done."""
    _add(board, _UNFINISHED, -1)


def with_helpers(
    loop: Callable[[], Result], helper: Callable[[], Any], count: int, board: Indices
) -> Result:
    """Run `loop` here, and `helper` on `count` other threads until it ends."""
    board[_HELPERS] = count
    helpers = []
    try:
        helpers += [shared_pool().submit(helper) for _ in range(count)]
        return loop()
    finally:
        board[_CLOSED] = 1
        join(helpers)
