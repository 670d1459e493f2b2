from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PixelFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PIXEL_FORMAT_UNSPECIFIED: _ClassVar[PixelFormat]
    PIXEL_FORMAT_RGB: _ClassVar[PixelFormat]
    PIXEL_FORMAT_BGR: _ClassVar[PixelFormat]

class Side(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SIDE_UNSPECIFIED: _ClassVar[Side]
    SIDE_LEFT: _ClassVar[Side]
    SIDE_RIGHT: _ClassVar[Side]

class Finger(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FINGER_UNSPECIFIED: _ClassVar[Finger]
    FINGER_THUMB: _ClassVar[Finger]
    FINGER_INDEX: _ClassVar[Finger]
    FINGER_MIDDLE: _ClassVar[Finger]
    FINGER_RING: _ClassVar[Finger]
    FINGER_PINKY: _ClassVar[Finger]

class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PHASE_UNSPECIFIED: _ClassVar[Phase]
    PHASE_DOWN: _ClassVar[Phase]
    PHASE_MOVE: _ClassVar[Phase]
    PHASE_UP: _ClassVar[Phase]

class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACTION_UNSPECIFIED: _ClassVar[Action]
    ACTION_TAP: _ClassVar[Action]
    ACTION_PRESS: _ClassVar[Action]
    ACTION_DRAG: _ClassVar[Action]
    ACTION_TYPE: _ClassVar[Action]
    ACTION_HOVER: _ClassVar[Action]
PIXEL_FORMAT_UNSPECIFIED: PixelFormat
PIXEL_FORMAT_RGB: PixelFormat
PIXEL_FORMAT_BGR: PixelFormat
SIDE_UNSPECIFIED: Side
SIDE_LEFT: Side
SIDE_RIGHT: Side
FINGER_UNSPECIFIED: Finger
FINGER_THUMB: Finger
FINGER_INDEX: Finger
FINGER_MIDDLE: Finger
FINGER_RING: Finger
FINGER_PINKY: Finger
PHASE_UNSPECIFIED: Phase
PHASE_DOWN: Phase
PHASE_MOVE: Phase
PHASE_UP: Phase
ACTION_UNSPECIFIED: Action
ACTION_TAP: Action
ACTION_PRESS: Action
ACTION_DRAG: Action
ACTION_TYPE: Action
ACTION_HOVER: Action

class RawImage(_message.Message):
    __slots__ = ("width", "height", "format", "data")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    format: PixelFormat
    data: bytes
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., format: _Optional[_Union[PixelFormat, str]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("raw", "encoded", "capture_time_ns")
    RAW_FIELD_NUMBER: _ClassVar[int]
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    CAPTURE_TIME_NS_FIELD_NUMBER: _ClassVar[int]
    raw: RawImage
    encoded: bytes
    capture_time_ns: int
    def __init__(self, raw: _Optional[_Union[RawImage, _Mapping]] = ..., encoded: _Optional[bytes] = ..., capture_time_ns: _Optional[int] = ...) -> None: ...

class Point(_message.Message):
    __slots__ = ("x", "y")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ...) -> None: ...

class Box(_message.Message):
    __slots__ = ("x0", "y0", "x1", "y1")
    X0_FIELD_NUMBER: _ClassVar[int]
    Y0_FIELD_NUMBER: _ClassVar[int]
    X1_FIELD_NUMBER: _ClassVar[int]
    Y1_FIELD_NUMBER: _ClassVar[int]
    x0: int
    y0: int
    x1: int
    y1: int
    def __init__(self, x0: _Optional[int] = ..., y0: _Optional[int] = ..., x1: _Optional[int] = ..., y1: _Optional[int] = ...) -> None: ...

class PressureMap(_message.Message):
    __slots__ = ("run_bins", "run_lengths")
    RUN_BINS_FIELD_NUMBER: _ClassVar[int]
    RUN_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    run_bins: bytes
    run_lengths: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, run_bins: _Optional[bytes] = ..., run_lengths: _Optional[_Iterable[int]] = ...) -> None: ...

class Contact(_message.Message):
    __slots__ = ("thumb", "index", "middle", "ring", "pinky", "high_force")
    THUMB_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    MIDDLE_FIELD_NUMBER: _ClassVar[int]
    RING_FIELD_NUMBER: _ClassVar[int]
    PINKY_FIELD_NUMBER: _ClassVar[int]
    HIGH_FORCE_FIELD_NUMBER: _ClassVar[int]
    thumb: float
    index: float
    middle: float
    ring: float
    pinky: float
    high_force: float
    def __init__(self, thumb: _Optional[float] = ..., index: _Optional[float] = ..., middle: _Optional[float] = ..., ring: _Optional[float] = ..., pinky: _Optional[float] = ..., high_force: _Optional[float] = ...) -> None: ...

class Peak(_message.Message):
    __slots__ = ("x", "y", "pressure_kpa", "finger", "x_mm", "y_mm", "area_mm2", "force_n")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    PRESSURE_KPA_FIELD_NUMBER: _ClassVar[int]
    FINGER_FIELD_NUMBER: _ClassVar[int]
    X_MM_FIELD_NUMBER: _ClassVar[int]
    Y_MM_FIELD_NUMBER: _ClassVar[int]
    AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    FORCE_N_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    pressure_kpa: float
    finger: Finger
    x_mm: float
    y_mm: float
    area_mm2: float
    force_n: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., pressure_kpa: _Optional[float] = ..., finger: _Optional[_Union[Finger, str]] = ..., x_mm: _Optional[float] = ..., y_mm: _Optional[float] = ..., area_mm2: _Optional[float] = ..., force_n: _Optional[float] = ...) -> None: ...

class Touch(_message.Message):
    __slots__ = ("id", "hand_id", "finger", "phase", "x", "y", "pressure_kpa", "x_mm", "y_mm", "area_mm2", "force_n")
    ID_FIELD_NUMBER: _ClassVar[int]
    HAND_ID_FIELD_NUMBER: _ClassVar[int]
    FINGER_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    PRESSURE_KPA_FIELD_NUMBER: _ClassVar[int]
    X_MM_FIELD_NUMBER: _ClassVar[int]
    Y_MM_FIELD_NUMBER: _ClassVar[int]
    AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    FORCE_N_FIELD_NUMBER: _ClassVar[int]
    id: int
    hand_id: int
    finger: Finger
    phase: Phase
    x: float
    y: float
    pressure_kpa: float
    x_mm: float
    y_mm: float
    area_mm2: float
    force_n: float
    def __init__(self, id: _Optional[int] = ..., hand_id: _Optional[int] = ..., finger: _Optional[_Union[Finger, str]] = ..., phase: _Optional[_Union[Phase, str]] = ..., x: _Optional[float] = ..., y: _Optional[float] = ..., pressure_kpa: _Optional[float] = ..., x_mm: _Optional[float] = ..., y_mm: _Optional[float] = ..., area_mm2: _Optional[float] = ..., force_n: _Optional[float] = ...) -> None: ...

class SurfaceImage(_message.Message):
    __slots__ = ("width", "height", "cell_mm", "pressure_map")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    CELL_MM_FIELD_NUMBER: _ClassVar[int]
    PRESSURE_MAP_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    cell_mm: float
    pressure_map: PressureMap
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., cell_mm: _Optional[float] = ..., pressure_map: _Optional[_Union[PressureMap, _Mapping]] = ...) -> None: ...

class StageTimes(_message.Message):
    __slots__ = ("wait_ms", "hands_ms", "network_ms", "touches_ms")
    WAIT_MS_FIELD_NUMBER: _ClassVar[int]
    HANDS_MS_FIELD_NUMBER: _ClassVar[int]
    NETWORK_MS_FIELD_NUMBER: _ClassVar[int]
    TOUCHES_MS_FIELD_NUMBER: _ClassVar[int]
    wait_ms: float
    hands_ms: float
    network_ms: float
    touches_ms: float
    def __init__(self, wait_ms: _Optional[float] = ..., hands_ms: _Optional[float] = ..., network_ms: _Optional[float] = ..., touches_ms: _Optional[float] = ...) -> None: ...

class HandParts(_message.Message):
    __slots__ = ("part_bins", "vertex_bins")
    PART_BINS_FIELD_NUMBER: _ClassVar[int]
    VERTEX_BINS_FIELD_NUMBER: _ClassVar[int]
    part_bins: bytes
    vertex_bins: bytes
    def __init__(self, part_bins: _Optional[bytes] = ..., vertex_bins: _Optional[bytes] = ...) -> None: ...

class Intent(_message.Message):
    __slots__ = ("steps", "action", "target", "goal")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    steps: int
    action: Action
    target: Point
    goal: _containers.RepeatedCompositeFieldContainer[Point]
    def __init__(self, steps: _Optional[int] = ..., action: _Optional[_Union[Action, str]] = ..., target: _Optional[_Union[Point, _Mapping]] = ..., goal: _Optional[_Iterable[_Union[Point, _Mapping]]] = ...) -> None: ...

class Forecast(_message.Message):
    __slots__ = ("landmarks", "contact")
    LANDMARKS_FIELD_NUMBER: _ClassVar[int]
    CONTACT_FIELD_NUMBER: _ClassVar[int]
    landmarks: _containers.RepeatedScalarFieldContainer[float]
    contact: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, landmarks: _Optional[_Iterable[float]] = ..., contact: _Optional[_Iterable[float]] = ...) -> None: ...

class Hint(_message.Message):
    __slots__ = ("hand_id", "finger", "probability", "in_ms", "x", "y", "x_mm", "y_mm")
    HAND_ID_FIELD_NUMBER: _ClassVar[int]
    FINGER_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    IN_MS_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    X_MM_FIELD_NUMBER: _ClassVar[int]
    Y_MM_FIELD_NUMBER: _ClassVar[int]
    hand_id: int
    finger: Finger
    probability: float
    in_ms: float
    x: float
    y: float
    x_mm: float
    y_mm: float
    def __init__(self, hand_id: _Optional[int] = ..., finger: _Optional[_Union[Finger, str]] = ..., probability: _Optional[float] = ..., in_ms: _Optional[float] = ..., x: _Optional[float] = ..., y: _Optional[float] = ..., x_mm: _Optional[float] = ..., y_mm: _Optional[float] = ...) -> None: ...

class Hand(_message.Message):
    __slots__ = ("id", "side", "box", "landmarks", "pressure_map", "contact", "peaks", "parts", "forecast")
    ID_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    LANDMARKS_FIELD_NUMBER: _ClassVar[int]
    PRESSURE_MAP_FIELD_NUMBER: _ClassVar[int]
    CONTACT_FIELD_NUMBER: _ClassVar[int]
    PEAKS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    FORECAST_FIELD_NUMBER: _ClassVar[int]
    id: int
    side: Side
    box: Box
    landmarks: _containers.RepeatedCompositeFieldContainer[Point]
    pressure_map: PressureMap
    contact: Contact
    peaks: _containers.RepeatedCompositeFieldContainer[Peak]
    parts: HandParts
    forecast: Forecast
    def __init__(self, id: _Optional[int] = ..., side: _Optional[_Union[Side, str]] = ..., box: _Optional[_Union[Box, _Mapping]] = ..., landmarks: _Optional[_Iterable[_Union[Point, _Mapping]]] = ..., pressure_map: _Optional[_Union[PressureMap, _Mapping]] = ..., contact: _Optional[_Union[Contact, _Mapping]] = ..., peaks: _Optional[_Iterable[_Union[Peak, _Mapping]]] = ..., parts: _Optional[_Union[HandParts, _Mapping]] = ..., forecast: _Optional[_Union[Forecast, _Mapping]] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("frame_number", "capture_time_ns", "width", "height", "hands", "touches", "dropped_frames", "end_of_stream", "stage_times", "surface_image", "hints", "surface_width_mm", "surface_height_mm", "alerts")
    FRAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    CAPTURE_TIME_NS_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    HANDS_FIELD_NUMBER: _ClassVar[int]
    TOUCHES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    END_OF_STREAM_FIELD_NUMBER: _ClassVar[int]
    STAGE_TIMES_FIELD_NUMBER: _ClassVar[int]
    SURFACE_IMAGE_FIELD_NUMBER: _ClassVar[int]
    HINTS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_WIDTH_MM_FIELD_NUMBER: _ClassVar[int]
    SURFACE_HEIGHT_MM_FIELD_NUMBER: _ClassVar[int]
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    frame_number: int
    capture_time_ns: int
    width: int
    height: int
    hands: _containers.RepeatedCompositeFieldContainer[Hand]
    touches: _containers.RepeatedCompositeFieldContainer[Touch]
    dropped_frames: int
    end_of_stream: bool
    stage_times: StageTimes
    surface_image: SurfaceImage
    hints: _containers.RepeatedCompositeFieldContainer[Hint]
    surface_width_mm: float
    surface_height_mm: float
    alerts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, frame_number: _Optional[int] = ..., capture_time_ns: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., hands: _Optional[_Iterable[_Union[Hand, _Mapping]]] = ..., touches: _Optional[_Iterable[_Union[Touch, _Mapping]]] = ..., dropped_frames: _Optional[int] = ..., end_of_stream: bool = ..., stage_times: _Optional[_Union[StageTimes, _Mapping]] = ..., surface_image: _Optional[_Union[SurfaceImage, _Mapping]] = ..., hints: _Optional[_Iterable[_Union[Hint, _Mapping]]] = ..., surface_width_mm: _Optional[float] = ..., surface_height_mm: _Optional[float] = ..., alerts: _Optional[_Iterable[str]] = ...) -> None: ...

class Info(_message.Message):
    __slots__ = ("version", "backend", "precision", "device", "weights", "weights_sha256", "max_frame_pixels", "weights_notice", "source", "surface_width_mm", "surface_height_mm", "forecaster", "forecaster_notice")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_SHA256_FIELD_NUMBER: _ClassVar[int]
    MAX_FRAME_PIXELS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_NOTICE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SURFACE_WIDTH_MM_FIELD_NUMBER: _ClassVar[int]
    SURFACE_HEIGHT_MM_FIELD_NUMBER: _ClassVar[int]
    FORECASTER_FIELD_NUMBER: _ClassVar[int]
    FORECASTER_NOTICE_FIELD_NUMBER: _ClassVar[int]
    version: str
    backend: str
    precision: str
    device: str
    weights: str
    weights_sha256: str
    max_frame_pixels: int
    weights_notice: str
    source: str
    surface_width_mm: float
    surface_height_mm: float
    forecaster: str
    forecaster_notice: str
    def __init__(self, version: _Optional[str] = ..., backend: _Optional[str] = ..., precision: _Optional[str] = ..., device: _Optional[str] = ..., weights: _Optional[str] = ..., weights_sha256: _Optional[str] = ..., max_frame_pixels: _Optional[int] = ..., weights_notice: _Optional[str] = ..., source: _Optional[str] = ..., surface_width_mm: _Optional[float] = ..., surface_height_mm: _Optional[float] = ..., forecaster: _Optional[str] = ..., forecaster_notice: _Optional[str] = ...) -> None: ...

class GetInfoRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetInfoResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: Info
    def __init__(self, info: _Optional[_Union[Info, _Mapping]] = ...) -> None: ...

class EstimateRequest(_message.Message):
    __slots__ = ("frame", "omit_maps", "surface_image", "omit_surface", "parts", "surface_file")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    OMIT_MAPS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_IMAGE_FIELD_NUMBER: _ClassVar[int]
    OMIT_SURFACE_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_FILE_FIELD_NUMBER: _ClassVar[int]
    frame: Frame
    omit_maps: bool
    surface_image: bool
    omit_surface: bool
    parts: bool
    surface_file: bytes
    def __init__(self, frame: _Optional[_Union[Frame, _Mapping]] = ..., omit_maps: bool = ..., surface_image: bool = ..., omit_surface: bool = ..., parts: bool = ..., surface_file: _Optional[bytes] = ...) -> None: ...

class EstimateResponse(_message.Message):
    __slots__ = ("result",)
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: Result
    def __init__(self, result: _Optional[_Union[Result, _Mapping]] = ...) -> None: ...

class EstimateStreamRequest(_message.Message):
    __slots__ = ("frame", "omit_maps", "surface_image", "omit_surface", "parts", "forecast", "hints", "surface_file", "stage_times")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    OMIT_MAPS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_IMAGE_FIELD_NUMBER: _ClassVar[int]
    OMIT_SURFACE_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    FORECAST_FIELD_NUMBER: _ClassVar[int]
    HINTS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_FILE_FIELD_NUMBER: _ClassVar[int]
    STAGE_TIMES_FIELD_NUMBER: _ClassVar[int]
    frame: Frame
    omit_maps: bool
    surface_image: bool
    omit_surface: bool
    parts: bool
    forecast: Intent
    hints: bool
    surface_file: bytes
    stage_times: bool
    def __init__(self, frame: _Optional[_Union[Frame, _Mapping]] = ..., omit_maps: bool = ..., surface_image: bool = ..., omit_surface: bool = ..., parts: bool = ..., forecast: _Optional[_Union[Intent, _Mapping]] = ..., hints: bool = ..., surface_file: _Optional[bytes] = ..., stage_times: bool = ...) -> None: ...

class EstimateStreamResponse(_message.Message):
    __slots__ = ("result",)
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: Result
    def __init__(self, result: _Optional[_Union[Result, _Mapping]] = ...) -> None: ...

class SubscribeRequest(_message.Message):
    __slots__ = ("omit_hands", "maps", "surface_image", "parts", "forecast_steps", "hints")
    OMIT_HANDS_FIELD_NUMBER: _ClassVar[int]
    MAPS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_IMAGE_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    FORECAST_STEPS_FIELD_NUMBER: _ClassVar[int]
    HINTS_FIELD_NUMBER: _ClassVar[int]
    omit_hands: bool
    maps: bool
    surface_image: bool
    parts: bool
    forecast_steps: int
    hints: bool
    def __init__(self, omit_hands: bool = ..., maps: bool = ..., surface_image: bool = ..., parts: bool = ..., forecast_steps: _Optional[int] = ..., hints: bool = ...) -> None: ...

class SubscribeResponse(_message.Message):
    __slots__ = ("result",)
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: Result
    def __init__(self, result: _Optional[_Union[Result, _Mapping]] = ...) -> None: ...

class EstimateCropRequest(_message.Message):
    __slots__ = ("frame",)
    FRAME_FIELD_NUMBER: _ClassVar[int]
    frame: Frame
    def __init__(self, frame: _Optional[_Union[Frame, _Mapping]] = ...) -> None: ...

class EstimateCropResponse(_message.Message):
    __slots__ = ("pressure_map", "contact", "peaks")
    PRESSURE_MAP_FIELD_NUMBER: _ClassVar[int]
    CONTACT_FIELD_NUMBER: _ClassVar[int]
    PEAKS_FIELD_NUMBER: _ClassVar[int]
    pressure_map: PressureMap
    contact: Contact
    peaks: _containers.RepeatedCompositeFieldContainer[Peak]
    def __init__(self, pressure_map: _Optional[_Union[PressureMap, _Mapping]] = ..., contact: _Optional[_Union[Contact, _Mapping]] = ..., peaks: _Optional[_Iterable[_Union[Peak, _Mapping]]] = ...) -> None: ...
