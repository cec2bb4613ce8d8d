"""Numba kernels for pLSA's EM. `φ` is word-major, so one word's topics lie together in memory.

`p_taw = φ_wt θ_ta / p(w|a)` is never stored. With `ratio_aw = n_aw / (φ_w·θ_a)`,

    n_ta = θ_ta Σ_w ratio_aw φ_wt        n_wt = φ_wt Σ_a ratio_aw θ_ta

so the M step is the E step's loop on the transposed counts, with `θ` and `φ` swapped. In both, a
sparse row has a *mix* and *sums*, and each of its entries names a dense row. A few sparse rows form
a `Group`: one stream of blocks of four entries, in which a short row costs no mispredicted branch.
A sweep adds each block to the sums a few steps after it finds the block's ratios, so the division
has finished and the dense rows are still in the nearest cache.

Each multiply-add loads its own four bytes of `φ`, so loading bounds these kernels, and arithmetic
does not. They run within a factor of three of that bound; a large gain must come from fewer sweeps.

Matrices come from `simd.as_rows`. Indices are unsigned, which spares Numba's test for negatives.
"""

from typing import Any, NamedTuple

import numpy as np

from lda_baseline.hints import prefetch
from lda_baseline.runtime.compiled import inlined, jit
from lda_baseline.runtime.simd import (
    LANES,
    add,
    divide_by_totals,
    empty_rows,
    load,
    multiply,
    multiply_add,
    splat,
    store,
    total,
    zero_below,
)

Index = np.uint64
Block = tuple[Index, Index, Index, Index]  # where four dense rows start

# BigARTM treats smaller probabilities as zero; so do we, which also keeps denormals out.
NEGLIGIBLE = np.float32(1e-16)
ZERO, UNIT = np.float32(0), np.float32(1)
START, ONE, TWO, THREE, BLOCK = (Index(n) for n in range(5))
VECTOR = Index(LANES)
WORDS_PER_SUBTOTAL = 32

_ROWS_PER_GROUP = Index(16)
_FLOATS_PER_GROUP = Index(4096)  # of φ, in the E step: half of a first-level cache
_ENTRIES_PER_GROUP = Index(1024)  # in the M step, which reads each dense row once
_FLOATS_AHEAD = Index(256)  # over the width, how many blocks ahead a sweep prefetches
_NARROWEST = TWO * VECTOR
_LAG, _NARROW_LAG = TWO, Index(6)  # in blocks: enough to outlast a division


class Group(NamedTuple):
    """One thread's room for a few consecutive sparse rows, each padded to whole blocks."""

    offsets: np.ndarray  # for each entry, where its dense row starts
    counts: np.ndarray
    ratios: np.ndarray
    owners: np.ndarray  # for each block, where its sparse row starts in the next four
    mixes: np.ndarray
    sums: np.ndarray
    scales: np.ndarray
    shifts: np.ndarray

    @classmethod
    def for_rows(cls, longest: int, width: int) -> "Group":
        # Beyond the entries lie their padding and the offsets that are read only to prefetch.
        size = max(longest, int(_ENTRIES_PER_GROUP)) + int(_FLOATS_AHEAD)
        indices, floats = np.empty((2, size), Index), np.empty((2, size), np.float32)
        # An odd number of rows keeps the four matrices from competing for the same cache sets.
        state = empty_rows(4 * int(_ROWS_PER_GROUP + ONE), width).reshape(4, -1, width)
        return cls(indices[0], floats[0], floats[1], indices[1], *state)


class LeftOut(NamedTuple):
    """What turns `φ` into `(n_wt − n_aw p_taw + smoothing) · topic_scale` for one document."""

    theta: np.ndarray  # no rows, to use `φ` as it is
    word_topic_counts: np.ndarray
    smoothing: np.float32
    topic_scale: np.ndarray  # a row for each modality
    modality: np.ndarray


class Step(NamedTuple):
    """An iteration on a document, `θ = norm⁺(n_ta · multiplier + shift)`, from `uniform`."""

    uniform: np.ndarray
    multiplier: np.ndarray  # a row for each document, or one row for all
    shift: np.ndarray  # likewise
    if_emptied: np.ndarray  # the θ of a document that has words, but is left with no topic
    n_doubled: int  # how many of the first iterations go twice as far, with no multiplier or shift


def room_for_own_phi(longest: int, width: int) -> np.ndarray:
    """Return a row for each entry of a group of documents."""
    return empty_rows(max(longest, int(_FLOATS_PER_GROUP) // width) + int(THREE), width)


@jit
def _fill_group(
    group: Group,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    start: Index,
    stop: Index,
    most_entries: Index,
) -> tuple[Index, Index]:
    """Take rows from `start`: one, or as many as fit. Return the next row, and the group's size."""
    width, row, size, goes_on = Index(group.sums.shape[1]), start, START, True
    stop = min(stop, start + _ROWS_PER_GROUP)
    while goes_on:
        entry, last = indptr[row], indptr[row + ONE]
        while entry < last:
            group.owners[size // BLOCK] = (row - start) * width
            for k in range(BLOCK):
                source = min(entry + k, last - ONE)
                group.offsets[size + k] = indices[source] * width
                group.counts[size + k] = counts[source] * np.float32(entry + k < last)
            entry, size = entry + BLOCK, size + BLOCK
        row += ONE
        goes_on = (row < stop) & (size + indptr[min(row + ONE, stop)] - last <= most_entries)
    return row, size


@inlined
def _block_at(group: Group, j: Index) -> Block:
    offsets = group.offsets
    return offsets[j], offsets[j + ONE], offsets[j + TWO], offsets[j + THREE]


@inlined
def _find_ratios(group: Group, j: Index, dense: np.ndarray, width: Index) -> None:
    """Set the ratios of the block at `j`."""
    mix, rows, t = group.owners[j // BLOCK], _block_at(group, j), START
    p0 = p1 = p2 = p3 = splat(ZERO)
    while True:
        for _ in range(2):
            shares = load(group.mixes, mix + t)
            p0 = multiply_add(load(dense, rows[0] + t), shares, p0)
            p1 = multiply_add(load(dense, rows[1] + t), shares, p1)
            p2 = multiply_add(load(dense, rows[2] + t), shares, p2)
            p3 = multiply_add(load(dense, rows[3] + t), shares, p3)
            t += VECTOR
        if t == width:
            break
    divide_by_totals(group.ratios, j, group.counts, (p0, p1, p2, p3), NEGLIGIBLE)


@inlined
def _add_rows(group: Group, j: Index, dense: np.ndarray, width: Index, ahead: Index) -> None:
    """Add the block at `j` to its sums. If `ahead`, prefetch the block that many entries on."""
    mix, rows, t = group.owners[j // BLOCK], _block_at(group, j), START
    later = _block_at(group, j + ahead)
    r0, r1 = splat(group.ratios[j]), splat(group.ratios[j + ONE])
    r2, r3 = splat(group.ratios[j + TWO]), splat(group.ratios[j + THREE])
    while True:
        for _ in range(2):
            if ahead:
                for k in range(4):
                    prefetch(dense, later[k] + t)
            sums = multiply_add(load(dense, rows[0] + t), r0, load(group.sums, mix + t))
            sums = multiply_add(load(dense, rows[1] + t), r1, sums)
            sums = multiply_add(load(dense, rows[2] + t), r2, sums)
            store(group.sums, mix + t, multiply_add(load(dense, rows[3] + t), r3, sums))
            t += VECTOR
        if t == width:
            break


@inlined
def _sweep(
    group: Group,
    size: Index,
    dense: np.ndarray,
    width: Index,
    lag: Index,
    ahead: Index,
    backwards: bool,
) -> None:
    """Add each block `lag` blocks after finding its ratios."""
    j, step = (size - BLOCK, ~THREE) if backwards else (START, BLOCK)  # ~3 wraps round as −4
    for done in range(START, size + lag * BLOCK, BLOCK):
        if done < size:
            _find_ratios(group, j, dense, width)
        if done >= lag * BLOCK:
            _add_rows(group, j - lag * step, dense, width, ahead)
        j += step


@jit
def _sweep_from_memory(group: Group, size: Index, dense: np.ndarray) -> None:
    width = Index(dense.shape[1])
    ahead = (_LAG + max(_FLOATS_AHEAD // width, ONE)) * BLOCK
    _sweep(group, size, dense, width, _LAG, ahead, False)


@jit
def _sweep_from_cache(group: Group, size: Index, dense: np.ndarray, backwards: bool) -> None:
    width = Index(dense.shape[1])
    if width == _NARROWEST:  # a constant width takes the inner loops away
        _sweep(group, size, dense, _NARROWEST, _NARROW_LAG, START, backwards)
    else:
        _sweep(group, size, dense, width, _LAG, START, backwards)


@jit
def _leave_out(
    group: Group, size: Index, phi: np.ndarray, left_out: LeftOut, own_phi: np.ndarray
) -> None:
    """Point each entry at its document's own `φ`. The mixes hold the `θ` behind the counts."""
    width, counts = Index(phi.shape[1]), left_out.word_topic_counts
    for j in range(START, size, BLOCK):
        _find_ratios(group, j, phi, width)
        mix = group.owners[j // BLOCK]
        for entry in range(j, j + BLOCK):
            row, later = group.offsets[entry], group.offsets[entry + _LAG * BLOCK]
            scale = left_out.modality[row // width] * width
            group.offsets[entry], minus_ratio = entry * width, splat(-group.ratios[entry])
            for t in range(START, width, VECTOR):
                prefetch(phi, later + t)
                prefetch(counts, later + t)
                joint = multiply(load(phi, row + t), load(group.mixes, mix + t))
                others = multiply_add(joint, minus_ratio, load(counts, row + t))
                smoothed = add(zero_below(others, splat(ZERO)), splat(left_out.smoothing))
                share = multiply(smoothed, load(left_out.topic_scale, scale + t))
                store(own_phi, entry * width + t, share)


@inlined
def _start_document(group: Group, mix: Index, length: Any, step: Step, a: Index) -> None:
    """The ratios undo any scale of `θ`, so dividing by the length can stand in for normalising."""
    width, scale = Index(step.uniform.shape[1]), splat(UNIT / max(length, NEGLIGIBLE))
    row = min(a, Index(len(step.multiplier) - 1)) * width
    shift_row = min(a, Index(len(step.shift) - 1)) * width
    for t in range(START, width, VECTOR):
        store(group.mixes, mix + t, load(step.uniform, t))
        store(group.sums, mix + t, splat(ZERO))
        store(group.scales, mix + t, multiply(load(step.multiplier, row + t), scale))
        store(group.shifts, mix + t, multiply(load(step.shift, shift_row + t), scale))


@inlined
def _update_mixes(group: Group, n_cells: Index) -> None:
    for t in range(START, n_cells, VECTOR):
        weight = multiply(load(group.mixes, t), load(group.scales, t))
        shares = multiply_add(load(group.sums, t), weight, load(group.shifts, t))
        store(group.mixes, t, zero_below(shares, splat(NEGLIGIBLE)))
        store(group.sums, t, splat(ZERO))


@inlined
def _update_mixes_twice(group: Group, n_cells: Index, width: Index) -> None:
    """Apply each topic's factor twice, which costs one sweep and does nearly the work of two."""
    for mix in range(START, n_cells, width):
        mass = splat(ZERO)
        for t in range(mix, mix + width, VECTOR):
            factor = multiply(load(group.sums, t), load(group.scales, t))
            shares = multiply(multiply(load(group.mixes, t), factor), factor)
            store(group.mixes, t, shares)
            store(group.sums, t, splat(ZERO))
            mass = add(shares, mass)
        scale = splat(UNIT / max(total(mass), NEGLIGIBLE))
        for t in range(mix, mix + width, VECTOR):
            shares = multiply(load(group.mixes, t), scale)
            store(group.mixes, t, zero_below(shares, splat(NEGLIGIBLE)))


@inlined
def _finish_document(
    group: Group, mix: Index, has_words: bool, step: Step, theta: np.ndarray, row: Index
) -> None:
    width, mass = Index(theta.shape[1]), splat(ZERO)
    for t in range(START, width, VECTOR):
        mass = add(load(group.mixes, mix + t), mass)
    has_topics, scale = has_words & (total(mass) > ZERO), splat(UNIT / total(mass))
    otherwise = step.if_emptied if has_words else step.uniform
    for t in range(START, width, VECTOR):
        shares = multiply(load(group.mixes, mix + t), scale) if has_topics else load(otherwise, t)
        store(theta, row * width + t, shares)


@jit
def infer_documents(
    start: Index,
    stop: Index,
    group: Group,
    own_phi: np.ndarray,
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    phi: np.ndarray,
    step: Step,
    n_iterations: int,
    left_out: LeftOut,
    theta: np.ndarray,
) -> None:
    """Fill `theta` for documents `start` to `stop`."""
    width = Index(phi.shape[1])
    most_entries, is_left_out = _FLOATS_PER_GROUP // width, len(left_out.theta) > 0
    dense = own_phi if is_left_out else phi
    while start < stop:
        after, size = _fill_group(group, indptr, words, counts, start, stop, most_entries)
        n_cells = (after - start) * width
        if is_left_out:
            for t in range(START, n_cells, VECTOR):
                store(group.mixes, t, load(left_out.theta, start * width + t))
            _leave_out(group, size, phi, left_out, own_phi)
        for a in range(start, after):
            length = 0.0
            for entry in range(indptr[a], indptr[a + ONE]):
                length += counts[entry]
            _start_document(group, (a - start) * width, length, step, a)
        for iteration in range(n_iterations):
            if iteration or is_left_out:
                # Turning back starts each sweep on the rows that the last one left in the cache.
                _sweep_from_cache(group, size, dense, iteration % 2 == 1)
            else:
                _sweep_from_memory(group, size, dense)
            if iteration < step.n_doubled:
                _update_mixes_twice(group, n_cells, width)
            else:
                _update_mixes(group, n_cells)
        for a in range(start, after):
            has_words = indptr[a + ONE] > indptr[a]
            _finish_document(group, (a - start) * width, has_words, step, theta, a)
        start = after


@inlined
def _copy_ratios(
    group: Group, indptr: np.ndarray, start: Index, stop: Index, ratios: np.ndarray
) -> None:
    """Copy a group's ratios out, without each row's padding."""
    j = START
    for row in range(start, stop):
        first, size = indptr[row], indptr[row + ONE] - indptr[row]
        for k in range(size):
            ratios[first + k] = group.ratios[j + k]
        j += (size + THREE) // BLOCK * BLOCK


@jit
def count_words(
    start: Index,
    stop: Index,
    group: Group,
    indptr: np.ndarray,
    documents: np.ndarray,
    counts: np.ndarray,
    theta: np.ndarray,
    phi: np.ndarray,
    is_first: bool,
    word_topic_counts: np.ndarray,
    subtotals: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Add these documents to `n_wt`, or if `is_first` set it, for words `start` to `stop`.

    Unless `ratios` is empty, it gets each entry's `n_aw / p(w|a)`, or 0 where `p` is 0.
    """
    width, zero = Index(phi.shape[1]), splat(ZERO)
    while start < stop:
        after, size = _fill_group(group, indptr, documents, counts, start, stop, _ENTRIES_PER_GROUP)
        for t in range(START, (after - start) * width, VECTOR):
            store(group.mixes, t, load(phi, start * width + t))
            store(group.sums, t, zero)
        _sweep_from_memory(group, size, theta)
        if len(ratios):
            _copy_ratios(group, indptr, start, after, ratios)
        for w in range(start, after):
            mix, subtotal = (w - start) * width, w // Index(WORDS_PER_SUBTOTAL) * width
            for t in range(START, width, VECTOR):
                new = multiply(load(group.mixes, mix + t), load(group.sums, mix + t))
                store(subtotals, subtotal + t, add(load(subtotals, subtotal + t), new))
                earlier = zero if is_first else load(word_topic_counts, w * width + t)
                store(word_topic_counts, w * width + t, add(earlier, new))
        start = after
