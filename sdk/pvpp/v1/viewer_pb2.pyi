from pvpp.v1 import pressure_pb2 as _pressure_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WatchRequest(_message.Message):
    __slots__ = ("parts",)
    PARTS_FIELD_NUMBER: _ClassVar[int]
    parts: bool
    def __init__(self, parts: bool = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("result", "picture", "outline")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    result: _pressure_pb2.Result
    picture: bytes
    outline: _containers.RepeatedCompositeFieldContainer[_pressure_pb2.Point]
    def __init__(self, result: _Optional[_Union[_pressure_pb2.Result, _Mapping]] = ..., picture: _Optional[bytes] = ..., outline: _Optional[_Iterable[_Union[_pressure_pb2.Point, _Mapping]]] = ...) -> None: ...

class AdviseRequest(_message.Message):
    __slots__ = ("frame",)
    FRAME_FIELD_NUMBER: _ClassVar[int]
    frame: _pressure_pb2.Frame
    def __init__(self, frame: _Optional[_Union[_pressure_pb2.Frame, _Mapping]] = ...) -> None: ...

class Advice(_message.Message):
    __slots__ = ("topic", "is_good", "text")
    TOPIC_FIELD_NUMBER: _ClassVar[int]
    IS_GOOD_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    topic: str
    is_good: bool
    text: str
    def __init__(self, topic: _Optional[str] = ..., is_good: bool = ..., text: _Optional[str] = ...) -> None: ...

class AdviseResponse(_message.Message):
    __slots__ = ("advice",)
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    advice: _containers.RepeatedCompositeFieldContainer[Advice]
    def __init__(self, advice: _Optional[_Iterable[_Union[Advice, _Mapping]]] = ...) -> None: ...

class GetSurfaceRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetSurfaceResponse(_message.Message):
    __slots__ = ("outline", "sensitivity")
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITY_FIELD_NUMBER: _ClassVar[int]
    outline: _containers.RepeatedCompositeFieldContainer[_pressure_pb2.Point]
    sensitivity: float
    def __init__(self, outline: _Optional[_Iterable[_Union[_pressure_pb2.Point, _Mapping]]] = ..., sensitivity: _Optional[float] = ...) -> None: ...

class CalibrateRequest(_message.Message):
    __slots__ = ("frame", "width_mm", "height_mm", "square_mm", "corners")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    WIDTH_MM_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_MM_FIELD_NUMBER: _ClassVar[int]
    SQUARE_MM_FIELD_NUMBER: _ClassVar[int]
    CORNERS_FIELD_NUMBER: _ClassVar[int]
    frame: _pressure_pb2.Frame
    width_mm: float
    height_mm: float
    square_mm: float
    corners: _containers.RepeatedCompositeFieldContainer[_pressure_pb2.Point]
    def __init__(self, frame: _Optional[_Union[_pressure_pb2.Frame, _Mapping]] = ..., width_mm: _Optional[float] = ..., height_mm: _Optional[float] = ..., square_mm: _Optional[float] = ..., corners: _Optional[_Iterable[_Union[_pressure_pb2.Point, _Mapping]]] = ...) -> None: ...

class CalibrateResponse(_message.Message):
    __slots__ = ("surface_file", "error_mm", "corners")
    SURFACE_FILE_FIELD_NUMBER: _ClassVar[int]
    ERROR_MM_FIELD_NUMBER: _ClassVar[int]
    CORNERS_FIELD_NUMBER: _ClassVar[int]
    surface_file: str
    error_mm: float
    corners: _containers.RepeatedCompositeFieldContainer[_pressure_pb2.Point]
    def __init__(self, surface_file: _Optional[str] = ..., error_mm: _Optional[float] = ..., corners: _Optional[_Iterable[_Union[_pressure_pb2.Point, _Mapping]]] = ...) -> None: ...

class UseSurfaceRequest(_message.Message):
    __slots__ = ("surface_file",)
    SURFACE_FILE_FIELD_NUMBER: _ClassVar[int]
    surface_file: str
    def __init__(self, surface_file: _Optional[str] = ...) -> None: ...

class UseSurfaceResponse(_message.Message):
    __slots__ = ("saved", "file_name")
    SAVED_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    saved: bool
    file_name: str
    def __init__(self, saved: bool = ..., file_name: _Optional[str] = ...) -> None: ...

class TapTestRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Row(_message.Message):
    __slots__ = ("cells",)
    CELLS_FIELD_NUMBER: _ClassVar[int]
    cells: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cells: _Optional[_Iterable[str]] = ...) -> None: ...

class TapTestResponse(_message.Message):
    __slots__ = ("prompt", "target", "progress", "figures", "remarks", "tuning", "tuning_advice", "tuned_surface_file")
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    REMARKS_FIELD_NUMBER: _ClassVar[int]
    TUNING_FIELD_NUMBER: _ClassVar[int]
    TUNING_ADVICE_FIELD_NUMBER: _ClassVar[int]
    TUNED_SURFACE_FILE_FIELD_NUMBER: _ClassVar[int]
    prompt: str
    target: _pressure_pb2.Point
    progress: float
    figures: _containers.RepeatedCompositeFieldContainer[Row]
    remarks: _containers.RepeatedScalarFieldContainer[str]
    tuning: _containers.RepeatedCompositeFieldContainer[Row]
    tuning_advice: str
    tuned_surface_file: str
    def __init__(self, prompt: _Optional[str] = ..., target: _Optional[_Union[_pressure_pb2.Point, _Mapping]] = ..., progress: _Optional[float] = ..., figures: _Optional[_Iterable[_Union[Row, _Mapping]]] = ..., remarks: _Optional[_Iterable[str]] = ..., tuning: _Optional[_Iterable[_Union[Row, _Mapping]]] = ..., tuning_advice: _Optional[str] = ..., tuned_surface_file: _Optional[str] = ...) -> None: ...
