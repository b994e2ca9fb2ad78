"""The weights under which a loss's values on the batches add up to its value on all the data.

A loss that sums needs none. One that averages divides by a count that only it knows: of samples, of targets that are
not ignored, of class weights. Joining two batches shows the ratio of their counts, since it scales the gradient of the
loss in each batch's outputs by that batch's share of the total.
"""

import contextlib
import copy
import functools
import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

Loss = Callable[..., Tensor]  # of the output and the targets

_TOLERANCE = 1e-4  # relative; a loss may compute in float32 whatever it is given


@dataclass(frozen=True)
class Evaluation:
    """What the loss of one batch is computed from."""

    output: Any
    targets: Any
    samples: int


class _Opaque(Exception):
    """Batches cannot be joined, or the loss does not depend on them smoothly."""


def declared(loss: Loss) -> str | None:
    """Return the loss's own attribute or keyword called reduction, if it has one."""
    value = getattr(loss, "reduction", None)
    if not isinstance(loss, torch.nn.Module):
        with contextlib.suppress(KeyError, ValueError):
            value = inspect.signature(loss).parameters["reduction"].default
    return value if isinstance(value, str) else None


def switched(loss: Loss, reduction: str | None) -> Loss:
    """Return the loss with its own reduction set, if it has that setting."""
    own = declared(loss)
    if reduction is None or own is None or own.removeprefix("batch") == reduction:
        return loss
    if isinstance(loss, torch.nn.Module):
        loss = copy.copy(loss)
        vars(loss)["reduction"] = reduction
    elif not hasattr(loss, "reduction"):
        loss = functools.partial(loss, reduction=reduction)
    return loss


def weigh(loss: Loss, batches: Iterable[Evaluation], by: Sequence[Tensor], reduction: str | None) -> list[float]:
    """Return a weight for each batch, for the given reduction or else the loss's own."""
    samples: list[int] = []
    comparison = _Comparison(loss, by)
    opaque: _Opaque | None = None
    for batch in batches:
        samples.append(batch.samples)
        try:
            if not opaque and batch.samples:
                comparison.add(batch, len(samples) - 1)
        except _Opaque as error:
            opaque = error
    if not opaque and comparison.sums is not None:
        sums, counts = comparison.sums, [comparison.counts.get(i, 0.0) for i in range(len(samples))]
    elif declared(loss) in ("mean", "batchmean", "sum"):
        sums, counts = declared(loss) == "sum", [float(n) for n in samples]
    else:
        raise ValueError(
            "cannot find out whether the loss sums or averages, since it does not take two batches' outputs and "
            'targets joined along their first axes; say which, as in loss.reduction = "mean", or give one batch'
        ) from opaque
    if sums:
        return [1 / sum(samples) if reduction == "mean" else 1.0] * len(samples)
    shares = [count / sum(counts) for count in counts]
    if reduction != "sum":
        return shares
    if not all(math.isclose(s * sum(samples), n, rel_tol=_TOLERANCE) for s, n in zip(shares, samples, strict=True)):
        raise ValueError("the loss averages over something other than samples, so its sum is unknown; let it sum")
    return [float(n) for n in samples]


class _Batch:
    """The leaves of (output, targets), with made-up outputs.

    The count does not depend on them, and the true ones may be where the gradient vanishes.
    """

    def __init__(self, batch: Evaluation, low: float) -> None:
        self.leaves, self.structure = tree_flatten((batch.output, batch.targets))
        outputs = self.leaves[: len(tree_flatten(batch.output)[0])]
        floats = [i for i, leaf in enumerate(outputs) if _joinable(leaf) and leaf.is_floating_point()]
        self.variables = [i for i in floats if outputs[i].requires_grad] or floats
        if not self.variables:
            raise _Opaque
        generator = torch.Generator().manual_seed(0)
        for i in self.variables:  # within (0, 1), where probabilities and logarithms are defined
            noise = torch.rand(outputs[i].shape, generator=generator, device="cpu")
            self.leaves[i] = (low + 0.4 * noise).to(outputs[i].device, outputs[i].dtype)


class _Comparison:
    """Compares each batch with the first on which the loss has a gradient."""

    def __init__(self, loss: Loss, by: Sequence[Tensor]) -> None:
        self.sums: bool | None = None
        self.counts: dict[int, float] = {}  # relative to that first batch
        self._loss, self._by = loss, list(by)
        self._first: tuple[_Batch, Tensor] | None = None
        self._waiting: dict[int, _Batch] = {}

    def add(self, evaluation: Evaluation, index: int) -> None:
        self._waiting[index] = _Batch(evaluation, 0.5)
        if self._first is None:
            batch = _Batch(evaluation, 0.1)
            (alone,), direct = self._gradients([batch], [batch])
            if not alone.any():
                return
            self._first = batch, alone
            (twice, _), direct_twice = self._gradients([batch, batch], [batch])
            self.sums = _share(twice, alone) > 0.75
            _require(math.isclose(_share(twice, alone), 1 if self.sums else 0.5, rel_tol=_TOLERANCE))
            # A penalty on the parameters would be counted once for each batch.
            _require(_near(direct_twice, 2 * direct if self.sums else direct))
        while self._waiting:
            index, batch = self._waiting.popitem()
            self.counts[index] = self._count(batch, *self._first)

    def _count(self, batch: _Batch, first: _Batch, first_alone: Tensor) -> float:
        both = [first, batch]
        (alone,), _ = self._gradients([batch], [batch])
        (first_joined, joined), _ = self._gradients(both, both)
        first_share = _share(first_joined, first_alone)
        if not alone.any():  # it may still add to the count
            (padded,), _ = self._gradients([first], both)
            count = _share(padded, first_alone) / first_share - 1
            return count if count > _TOLERANCE else 0.0
        share = _share(joined, alone)
        if self.sums:
            _require(max(abs(share - 1), abs(first_share - 1)) <= _TOLERANCE)
        elif all(a.shape[1:] == b.shape[1:] for a, b in zip(first.leaves, batch.leaves, strict=True) if _joinable(a)):
            _require(abs(share + first_share - 1) <= _TOLERANCE)
        return share / first_share

    def _gradients(self, batches: list[_Batch], like: list[_Batch]) -> tuple[list[Tensor], Tensor]:
        """Join batches, and return the loss's gradient in each one's outputs, and that in the parameters."""
        try:
            padded = [[_pad(leaf, [b.leaves[i] for b in like]) for i, leaf in enumerate(a.leaves)] for a in batches]
            variables = [leaves[i].requires_grad_() for leaves in padded for i in batches[0].variables]
            joined = [torch.cat(parts) if _joinable(parts[0]) else parts[0] for parts in zip(*padded, strict=True)]
            value = self._loss(*tree_unflatten(joined, batches[0].structure))
            found = iter(torch.autograd.grad(value.sum(), variables + self._by, allow_unused=True))
        except Exception as error:
            raise _Opaque from error
        own = [_flat([_crop(next(found), b.leaves[i]) for i in batches[0].variables]) for b in batches]
        return own, _flat(list(found))


def _joinable(leaf: Any) -> bool:
    return isinstance(leaf, Tensor) and leaf.ndim > 0


def _pad(leaf: Any, others: list[Any]) -> Any:
    """Repeat the entries of a tensor until it can be joined with others, as sequences of unequal length need."""
    if not _joinable(leaf):
        return leaf
    leaf = leaf.detach()
    for axis in range(1, leaf.ndim):
        if (length := max(other.shape[axis] for other in others)) > leaf.shape[axis]:
            leaf = leaf.index_select(axis, torch.arange(length, device=leaf.device) % leaf.shape[axis])
    return leaf


def _crop(gradient: Tensor | None, leaf: Tensor) -> Tensor | None:
    return None if gradient is None else gradient[tuple(map(slice, leaf.shape))]


def _flat(parts: list[Tensor | None]) -> Tensor:
    """Join tensors into a vector. NaN, as from the mean of nothing, becomes 0."""
    vectors = [part.to_dense().reshape(-1).cpu() for part in parts if part is not None]
    return torch.cat([torch.zeros(0, device="cpu"), *vectors]).double().nan_to_num(0, 0, 0)


def _share(joined: Tensor, alone: Tensor) -> float:
    """Return the factor by which joining has scaled a gradient."""
    joined = joined * (alone != 0)  # padding may give the end of a sequence a successor
    share = float(joined @ alone / (alone @ alone))
    _require(share > 0 and _near(joined, share * alone))
    return share


def _near(a: Tensor, b: Tensor) -> bool:
    return bool((a - b).norm() <= _TOLERANCE * b.norm())


def _require(additive: bool) -> None:
    if not additive:
        raise ValueError(
            "the loss is neither a sum nor a mean over samples, so its curvature would depend on the batches; "
            "give all the data as one batch, or add up an operator for each term of the loss"
        )
