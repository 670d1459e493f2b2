"""Rescales channels so that each fills more of its tensor's 8-bit range.

A tensor has one scale for all its channels, so a faint channel gets few steps. Multiplying a
channel where it is made and dividing it where it is read changes nothing in float, and costs
nothing at run time, since both factors go into weights.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from pvpp_export.graphs.graph import Graph, Node
from pvpp_export.quantize.statistics import Moments, Range, Statistics

Gains = dict[str, NDArray[np.float32]]

# Filling each channel's range fully would leave no room for footage unlike the calibration's.
_STRENGTH = 0.8
_FAINTEST = 0.05


def equalize(graph: Graph, statistics: Statistics) -> tuple[Graph, Statistics]:
    """Return a graph with the same outputs and more even channels, and its statistics."""
    gains: Gains = {}
    for family in _families(graph):
        reaches = [statistics.ranges[name].reach for name in family if name in statistics.ranges]
        if filled := [reach / reach.max() for reach in reaches if reach.any()]:
            gain = np.max(filled, axis=0).clip(min=_FAINTEST) ** -_STRENGTH
            gains.update(dict.fromkeys(family, gain))
    ranges = {
        name: Range(extent.low * gains[name], extent.high * gains[name])
        if name in gains
        else extent
        for name, extent in statistics.ranges.items()
    }
    moments = {
        name: _scale_moments(moment, gains.get(graph.producers[name].tensors[0]))
        for name, moment in statistics.moments.items()
    }
    nodes = (_absorb(node, gains) for node in graph.nodes)
    return graph.with_nodes(nodes), Statistics(ranges, moments)


def _families(graph: Graph) -> list[set[str]]:
    """Group the tensors that must share their gains, leaving out groups that can't have any."""
    family: dict[str, set[str]] = defaultdict(set)
    fixed = {graph.input.name, *(output.name for output in graph.outputs)}
    for node in graph.nodes:
        carried = _carried(node, graph)
        joined = {node.output, *carried}.union(*(family[name] for name in carried))
        family.update(dict.fromkeys(joined, joined))
        if node.op != "Conv" and not _is_channelwise(node, "Mul"):
            fixed.update(set(node.tensors) - set(carried))
            if not carried:
                fixed.add(node.output)
    distinct = {id(members): members for members in family.values()}
    return [members for members in distinct.values() if not members & fixed]


def _carried(node: Node, graph: Graph) -> list[str]:
    """Return the inputs whose gains come out of `node` unchanged."""
    tensors = node.tensors
    if node.op in ("Relu", "MaxPool", "Resize") or _is_channelwise(node, "Add"):
        return tensors[:1]
    if node.op == "Add" and len(tensors) == 2:
        return tensors
    if node.op == "Mul" and len(tensors) == 2 and graph.producers[tensors[1]].op == "Sigmoid":
        return tensors[:1]
    if node.op == "ReduceMean" and graph.shapes[node.output][1:] == (
        graph.shapes[tensors[0]][1],
        1,
        1,
    ):
        return tensors[:1]
    return []


def _is_channelwise(node: Node, op: str) -> bool:
    """Say whether `node` applies a constant for each channel, as the end of a GroupNorm does."""
    if node.op != op or isinstance(node.inputs[1], str):
        return False
    shape = node.constant(1).shape
    return len(shape) >= 3 and shape[-2:] == (1, 1)


def _absorb(node: Node, gains: Gains) -> Node:
    out = gains.get(node.output)
    if node.op == "Conv":
        weight, bias = node.constant(1), [node.constant(2)] if len(node.inputs) > 2 else []
        if (into := gains.get(node.tensors[0])) is not None:
            by_group = into.reshape(-1, weight.shape[1])
            weight = weight / by_group.repeat(len(weight) // len(by_group), axis=0)[..., None, None]
        if out is not None:
            weight, bias = weight * out[:, None, None, None], [values * out for values in bias]
        return replace(node, inputs=(node.inputs[0], weight, *bias))
    if _is_channelwise(node, "Mul") or _is_channelwise(node, "Add"):
        values = node.constant(1) if out is None else node.constant(1) * out[:, None, None]
        if node.op == "Mul" and (into := gains.get(node.tensors[0])) is not None:
            values = values / into[:, None, None]
        return replace(node, inputs=(node.inputs[0], values))
    return node


def _scale_moments(moments: Moments, gain: NDArray[np.float32] | None) -> Moments:
    if gain is None:
        return moments
    taps = moments.mean.numel() // len(gain)
    factors = torch.from_numpy(gain).repeat_interleave(taps).view_as(moments.mean)
    return Moments(
        moments.mean * factors, moments.covariance * factors[:, :, None] * factors[:, None, :]
    )
