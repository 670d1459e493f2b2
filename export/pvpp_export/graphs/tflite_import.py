"""Turns MediaPipe's two TFLite hand models into ONNX graphs, which every backend can run.

tflite2onnx fails on the palm detector and tf2onnx needs TensorFlow, for a dozen kinds of operator.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray

from pvpp_export.graphs.graph import Graph, Node, Operand, batched

_DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
_TO_CHANNELS_FIRST = (0, 3, 1, 2)


def convert(data: bytes, outputs: Mapping[str, str]) -> Graph:
    """Return the model as a graph from `pictures`, N×H×W×3 uint8 RGB, to the chosen outputs.

    `outputs` maps the names of the outputs to keep to their new names.
    """
    return _Converter(tflite.Model.GetRootAsModel(data, 0)).convert(outputs)


class _Converter:
    """Translates operator by operator. TFLite's maps are channels-last, and ours channels-first."""

    def __init__(self, model: tflite.Model) -> None:
        self._model = model
        self._subgraph = model.Subgraphs(0)
        self._nodes: list[Node] = []
        self._values: dict[int, Operand] = {}

    def convert(self, outputs: Mapping[str, str]) -> Graph:
        subgraph = self._subgraph
        source = subgraph.Inputs(0)
        pixels = self._add("Cast", "pictures", to=onnx.TensorProto.FLOAT)
        scaled = self._add("Mul", pixels, np.array(1 / 255, np.float32))
        self._values[source] = self._add("Transpose", scaled, perm=_TO_CHANNELS_FIRST)
        for operator in map(subgraph.Operators, range(subgraph.OperatorsLength())):
            self._values[operator.Outputs(0)] = self._translate(operator)
        described = []
        for index in subgraph.OutputsAsNumpy():
            if name := outputs.get(subgraph.Tensors(index).Name().decode()):
                self._nodes.append(Node("Identity", (self._values[index],), name))
                described.append(batched(name, np.float32, *self._shape(index)[1:]))
        pictures = batched("pictures", np.uint8, *self._shape(source)[1:])
        return Graph(tuple(self._nodes), pictures, tuple(described)).pruned()

    def _translate(self, operator: tflite.Operator) -> Operand:
        kind = tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        x, *rest = (self._operand(index) for index in operator.InputsAsNumpy())
        size = self._shape(operator.Outputs(0))[1:]
        match kind:
            case "DEQUANTIZE":
                return np.asarray(x, np.float32)
            case "CONV_2D":
                options = _options(operator, tflite.Conv2DOptions)
                weight = rest[0].transpose(_TO_CHANNELS_FIRST)
                window = self._window(operator, options, weight.shape[2:])
                return self._activate(self._add("Conv", x, weight, rest[1], **window), options)
            case "DEPTHWISE_CONV_2D":
                options = _options(operator, tflite.DepthwiseConv2DOptions)
                weight = rest[0].transpose(3, 0, 1, 2)
                window = self._window(operator, options, weight.shape[2:]) | {"group": len(weight)}
                return self._activate(self._add("Conv", x, weight, rest[1], **window), options)
            case "MAX_POOL_2D":
                options = _options(operator, tflite.Pool2DOptions)
                kernel = options.FilterHeight(), options.FilterWidth()
                return self._add("MaxPool", x, **self._window(operator, options, kernel))
            case "FULLY_CONNECTED":
                options = _options(operator, tflite.FullyConnectedOptions)
                return self._activate(self._add("Gemm", x, *rest, transB=1), options)
            case "ADD":
                options = _options(operator, tflite.AddOptions)
                return self._activate(self._add("Add", x, *rest), options)
            case "PRELU":
                return self._add("PRelu", x, rest[0].reshape(-1, 1, 1))
            case "LOGISTIC":
                return self._add("Sigmoid", x)
            case "MEAN":
                return self._add("ReduceMean", x, np.array([2, 3], np.int64), keepdims=0)
            case "PAD":
                pads = rest[0][list(_TO_CHANNELS_FIRST)].T.ravel()
                return self._add("Pad", x, pads.astype(np.int64))
            case "RESIZE_BILINEAR":
                height, width = self._shape(operator.Inputs(0))[1:3]
                scales = np.array([1, 1, size[0] / height, size[1] / width], np.float32)
                return self._add("Resize", x, "", scales, mode="linear")
            case "RESHAPE":
                channels_last = self._add("Transpose", x, perm=(0, 2, 3, 1))
                return self._add("Reshape", channels_last, np.array([-1, *size], np.int64))
            case "CONCATENATION":
                axis = _options(operator, tflite.ConcatenationOptions).Axis()
                return self._add("Concat", x, *rest, axis=axis)
        raise NotImplementedError(f"TFLite operator {kind}")

    def _window(
        self, operator: tflite.Operator, options: Any, kernel: tuple[int, ...]
    ) -> dict[str, Any]:
        """Return a sliding window's attributes. TFLite puts an odd pixel of padding at the end."""
        strides = np.array([options.StrideH(), options.StrideW()])
        before, after = (
            np.array(self._shape(i)[1:3]) for i in (operator.Inputs(0), operator.Outputs(0))
        )
        total = np.maximum((after - 1) * strides + kernel - before, 0)
        pads = np.concatenate([total // 2, total - total // 2])
        return {"kernel_shape": kernel, "strides": strides.tolist(), "pads": pads.tolist()}

    def _activate(self, tensor: str, options: Any) -> str:
        activation = options.FusedActivationFunction()
        if activation == tflite.ActivationFunctionType.NONE:
            return tensor
        if activation == tflite.ActivationFunctionType.RELU6:
            return self._add("Clip", tensor, np.array(0, np.float32), np.array(6, np.float32))
        raise NotImplementedError(f"TFLite activation {activation}")

    def _add(self, op: str, *inputs: Operand, **attributes: Any) -> str:
        name = f"{op.lower()}_{len(self._nodes)}"
        self._nodes.append(Node(op, inputs, name, attributes))
        return name

    def _operand(self, index: int) -> Any:
        return self._values[index] if index in self._values else self._constant(index)

    def _constant(self, index: int) -> NDArray[Any]:
        tensor = self._subgraph.Tensors(index)
        data: NDArray[Any] = self._model.Buffers(tensor.Buffer()).DataAsNumpy()
        return data.view(_DTYPES[tensor.Type()]).reshape(self._shape(index))

    def _shape(self, index: int) -> list[int]:
        tensor = self._subgraph.Tensors(index)
        return [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]


def _options(operator: tflite.Operator, kind: Any) -> Any:
    table, options = operator.BuiltinOptions(), kind()
    options.Init(table.Bytes, table.Pos)
    return options
