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
    __slots__ = ("result", "picture")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    result: _pressure_pb2.Result
    picture: bytes
    def __init__(self, result: _Optional[_Union[_pressure_pb2.Result, _Mapping]] = ..., picture: _Optional[bytes] = ...) -> None: ...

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
    __slots__ = ("saved",)
    SAVED_FIELD_NUMBER: _ClassVar[int]
    saved: bool
    def __init__(self, saved: bool = ...) -> None: ...
