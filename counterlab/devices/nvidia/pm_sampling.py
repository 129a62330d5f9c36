"""The binding of CUPTI's PM sampling, in which the GPU writes its counters to a buffer at a fixed period."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

from counterlab.devices.nvidia import cupti
from counterlab.devices.nvidia.metrics import Catalogue, new_host
from counterlab.devices.nvidia.parameters import parameter_struct, parameters_for
from counterlab.devices.sampling import SamplesLost

PM_SAMPLING = 1
GPU_SYSCLK_INTERVAL, GPU_TIME_INTERVAL = 0, 1
COUNTER_DATA_FULL = 1
OUT_OF_MEMORY = 8
# With a busy pipe's plain counter, an H100 wrote about 90 MB a second whatever the period, and nearly always
# had a sample in progress.
BUFFER_BYTES = 128 << 20
MAX_SAMPLES = 2048
OVERFLOW = "The GPU's buffer of samples overflowed."

_SAMPLER = {"pPmSamplingObject": c_void_p}
_IMAGE = {"pCounterDataImage": c_void_p, "counterDataImageSize": c_size_t}
FIELDS: dict[str, dict[str, Any]] = {
    "cuptiPmSamplingEnable": {"deviceIndex": c_size_t, **_SAMPLER},
    "cuptiPmSamplingDisable": _SAMPLER,
    "cuptiPmSamplingSetConfig": {
        **_SAMPLER,
        "configSize": c_size_t,
        "pConfig": c_void_p,
        "hardwareBufferSize": c_size_t,
        "samplingInterval": c_uint64,
        "triggerMode": c_int,
        "hwBufferAppendMode": c_int,
    },
    "cuptiPmSamplingGetCounterDataSize": {
        **_SAMPLER,
        "pMetricNames": POINTER(c_char_p),
        "numMetrics": c_size_t,
        "maxSamples": c_uint32,
        "counterDataSize": c_size_t,
    },
    "cuptiPmSamplingCounterDataImageInitialize": {
        **_SAMPLER,
        "counterDataSize": c_size_t,
        "pCounterData": c_void_p,
    },
    "cuptiPmSamplingStart": _SAMPLER,
    "cuptiPmSamplingStop": _SAMPLER,
    "cuptiPmSamplingDecodeData": {**_SAMPLER, **_IMAGE, "decodeStopReason": c_int, "overflow": c_uint8},
    "cuptiPmSamplingGetCounterDataInfo": {
        **_IMAGE,
        "numTotalSamples": c_size_t,
        "numPopulatedSamples": c_size_t,
        "numCompletedSamples": c_size_t,
    },
    "cuptiPmSamplingCounterDataGetSampleInfo": {
        **_SAMPLER,
        **_IMAGE,
        "sampleIndex": c_size_t,
        "startTimestamp": c_uint64,
        "endTimestamp": c_uint64,
    },
}


class Record(NamedTuple):
    """One of the GPU's samples, between Unix times in nanoseconds. It has no values if a part was lost."""

    start: int
    end: int
    values: tuple[float, ...] | None


@functools.cache
def struct_of(function: str) -> type[ctypes.Structure]:
    return parameter_struct(function, FIELDS[function])


def call(function: str, **inputs: Any) -> Any:
    parameters = parameters_for(struct_of(function), inputs)
    cupti.call_plain(function, ctypes.byref(parameters))
    return parameters


@functools.cache
def sampled_metrics(chip: str) -> Catalogue:
    """Fewer than the range profiler's, and some others."""
    return Catalogue(chip, PM_SAMPLING)


@contextmanager
def _host(chip: str) -> Iterator[int]:
    host = new_host(chip, PM_SAMPLING)
    try:
        yield host
    finally:
        cupti.call("cuptiProfilerHostDeinitialize", pHostObject=host)


def _configure(host: int, names: Sequence[str]) -> ctypes.Array[ctypes.c_char]:
    metrics = {"ppMetricNames": cupti.name_array(names), "numMetrics": len(names)}
    cupti.call("cuptiProfilerHostConfigAddMetrics", pHostObject=host, **metrics)
    size = cupti.call("cuptiProfilerHostGetConfigImageSize", pHostObject=host).configImageSize
    config = ctypes.create_string_buffer(size)
    where = {"configImageSize": size, "pConfigImage": ctypes.addressof(config)}
    cupti.call("cuptiProfilerHostGetConfigImage", pHostObject=host, **where)
    return config


@functools.cache
def passes_of(chip: str, names: tuple[str, ...]) -> int | None:
    """None where they cannot be sampled. Needs no GPU."""
    with _host(chip) as host:
        try:
            config = _configure(host, names)
        except cupti.CuptiError:
            return None
        where = {"configImageSize": len(config), "pConfigImage": ctypes.addressof(config)}
        return int(cupti.call("cuptiProfilerHostGetNumOfPasses", **where).numOfPasses)


@contextmanager
def sampling(index: int, chip: str, names: Sequence[str], trigger: int, period: int) -> Iterator[Stream]:
    """Holds the GPU's counters inside the block. `period` is in cycles or nanoseconds, by `trigger`."""
    with ExitStack() as held:
        host = held.enter_context(_host(chip))
        config = _configure(host, names)
        sampler = call("cuptiPmSamplingEnable", deviceIndex=index).pPmSamplingObject
        held.callback(_release, "cuptiPmSamplingDisable", sampler)
        call(
            "cuptiPmSamplingSetConfig",
            pPmSamplingObject=sampler,
            configSize=len(config),
            pConfig=ctypes.addressof(config),
            hardwareBufferSize=BUFFER_BYTES,
            samplingInterval=period,
            triggerMode=trigger,
        )
        stream = Stream(host, sampler, names)
        call("cuptiPmSamplingStart", pPmSamplingObject=sampler)
        held.callback(_release, "cuptiPmSamplingStop", sampler)
        yield stream


def _release(function: str, sampler: int) -> None:
    with suppress(cupti.CuptiError):  # After a fault these may fail too, and must not hide it.
        call(function, pPmSamplingObject=sampler)


class Stream:
    """Decodes the GPU's buffer into an image of a fixed size, which is emptied from time to time."""

    def __init__(self, host: int, sampler: int, names: Sequence[str]) -> None:
        self._host = host
        self._call = functools.partial(call, pPmSamplingObject=sampler)
        self._names = cupti.name_array(names)
        size = self._call(
            "cuptiPmSamplingGetCounterDataSize",
            pMetricNames=self._names,
            numMetrics=len(names),
            maxSamples=MAX_SAMPLES,
        ).counterDataSize
        self._image = ctypes.create_string_buffer(size)
        self._where = {"pCounterDataImage": ctypes.addressof(self._image), "counterDataImageSize": size}
        # The first sample holds whatever the counters had before the start.
        self._empty(first_is_whole=False)

    def _empty(self, *, first_is_whole: bool) -> None:
        self._call(
            "cuptiPmSamplingCounterDataImageInitialize",
            counterDataSize=len(self._image),
            pCounterData=ctypes.addressof(self._image),
        )
        self._taken, self._first_is_whole = 0, first_is_whole

    def take(self) -> list[Record]:
        """The samples that were completed since the last call. None follows an overflow until a restart."""
        try:
            decoded = self._call("cuptiPmSamplingDecodeData", **self._where)
        except cupti.CuptiError as error:
            if error.status == OUT_OF_MEMORY:
                raise SamplesLost(OVERFLOW) from error
            raise
        if decoded.overflow or decoded.decodeStopReason == COUNTER_DATA_FULL:
            raise SamplesLost(OVERFLOW)
        counts = call("cuptiPmSamplingGetCounterDataInfo", **self._where)
        records = [self._record(index) for index in range(self._taken, counts.numCompletedSamples)]
        self._taken = counts.numCompletedSamples
        # Emptying loses what a sample in progress has so far, so it waits for a moment with none.
        is_clean = counts.numPopulatedSamples == self._taken
        if self._taken >= (MAX_SAMPLES // 8 if is_clean else MAX_SAMPLES * 3 // 4):
            self._empty(first_is_whole=is_clean)
        return records

    def _record(self, index: int) -> Record:
        times = self._call("cuptiPmSamplingCounterDataGetSampleInfo", sampleIndex=index, **self._where)
        if index == 0 and not self._first_is_whole:
            return Record(times.startTimestamp, times.endTimestamp, None)
        values = (ctypes.c_double * len(self._names))()
        cupti.call(
            "cuptiProfilerHostEvaluateToGpuValues",
            pHostObject=self._host,
            rangeIndex=index,
            ppMetricNames=self._names,
            numMetrics=len(values),
            pMetricValues=values,
            **self._where,
        )
        return Record(times.startTimestamp, times.endTimestamp, tuple(values))
