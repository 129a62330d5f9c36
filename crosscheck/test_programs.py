"""Executables that are built as hipcc builds them, with AMD's headers and libamdhip64, on the model.

With HIPCC set to a hipcc's path, that one builds them.
"""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import counterlab as cl
from counterlab.programs import runtime_library
from counterlab.toolchain.installation import PRELUDE
from crosscheck.hipcc import ROCM, amd_headers, hipcc, require
from tests.programs.test_hip_programs import (  # noqa: F401
    CALLS,
    launches,
    model,
    test_a_program_gets_what_it_expects_and_each_launch_is_counted,
    test_a_program_that_fails_keeps_its_output_and_the_launches_that_ended,
    test_input_and_output_are_the_programs_own,
    test_kernels_reach_the_programs_own_memory_only_with_xnack,
    test_the_device_is_the_models_card,
)

RESULTS = dict.fromkeys(("hipGetErrorName", "hipGetErrorString"), "const char *")
RESULTS |= {"hipGetStreamDeviceId": "int", "hipCreateChannelDesc": "hipChannelFormatDesc"}
HIP = ROCM.with_name("hip")


def built(source, output, *flags):
    flags = ("-w", "-DAMD_HEADERS", *flags, "-xhip", source, "-lhiprtc", "-o", output)
    if "HIPCC" in os.environ:
        subprocess.run([os.environ["HIPCC"], *flags], check=True)
        return output
    require(HIP / "lib/libamdhip64.so")
    # Triton's copy of AMD's headers lacks these two.
    (output.parent / "hip").mkdir()
    for name in ("hip/hip_ext.h", "hip/hiprtc.h"):
        shutil.copy(PRELUDE / name, output.parent / name)
    # As conda does, it sets an RPATH to the HIP runtime and binds at once.
    link = [f"-L{HIP}/lib", "-lamdhip64", f"-Wl,--disable-new-dtags,-z,now,-rpath,{HIP}/lib"]
    hipcc(f"-I{output.parent}", *flags, *link)
    return output


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(
        CALLS, tmp_path_factory.mktemp("hipcc") / "calls", "--offload-arch=gfx942", "-gline-tables-only"
    )


def test_a_failed_assertion_prints_as_on_a_gpu(model, program, capfd):  # noqa: F811
    with pytest.raises(cl.CounterlabError):
        launches(model, program, "assert")
    assert "Device-side assertion `threadIdx.x < limit' failed" in capfd.readouterr().err


STENCIL = """
#include <hip/hip_runtime.h>
__global__ void blur(float *to, const float *from, int n) {
    __shared__ float tile[258];
    int i = blockIdx.x * 256 + threadIdx.x;
    tile[threadIdx.x] = from[i * 33 % n];
    __syncthreads();
    to[i] = sinf(tile[threadIdx.x * 2 % 256]);
}
int main(int count, char **) {
    float *to, *from;
    size_t granule;
    if (count > 1)
        return hipMemGetAllocationGranularity(&granule, nullptr, hipMemAllocationGranularityMinimum);
    hipMalloc(&to, 4 * 8192), hipHostMalloc(&from, 4 * 8192), hipMemset(from, 0, 4 * 8192);
    blur<<<32, 256>>>(to, from, 8192);
    blur<<<3, 256>>>(from, to, 1000);
}
"""


@pytest.fixture(scope="module")
def stencil(tmp_path_factory):
    source = tmp_path_factory.mktemp("hipcc") / "stencil.hip"
    source.write_text(STENCIL)
    return built(source, source.with_suffix(""), "--offload-arch=gfx942,gfx950", "--offload-compress")


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
def test_every_counter_is_what_the_same_launches_give_through_the_library(stencil, arch):
    with cl.open_device(f"model:{arch}") as device:
        blur, names = device.load(stencil)["blur"], list(device.counters)
        to, source = device.zeros(8192), device.zeros(8192, memory="host")

        def work():
            blur(to, source, np.int32(8192), grid=32, block=256)
            blur(source, to, np.int32(1000), grid=3, block=256)

        results = [
            cl.collect(each, names, device=device, per_kernel=True) for each in (cl.HipProgram(stencil), work)
        ]
    counts = [
        [(each.dispatch, {name: (r.low, r.high) for name, r in each.items()}) for each in result.kernels]
        for result in results
    ]
    assert counts[0] == counts[1]
    assert results[0]["SQ_WAVES"].value == 4 * (32 + 3)


def test_a_call_that_the_runtime_lacks_is_named_when_it_is_made(model, stencil):  # noqa: F811
    with pytest.raises(cl.CounterlabError, match="calls hipMemGetAllocationGranularity, which"):
        cl.HipProgram(stencil, ["ask"])(model)


def test_a_shell_script_may_start_several_programs(model, stencil, tmp_path):  # noqa: F811
    script = tmp_path / "both"
    script.write_text(f"#!/bin/sh\n{stencil} & {stencil} && wait $!\n")
    script.chmod(0o755)
    assert sorted(launches(model, script)) == [12, 12, 128, 128]


def compiled_and_run(text, folder, *flags):
    (folder / "check.cpp").write_text(text)
    subprocess.run(["g++", "-w", *flags, "check.cpp", "-o", "check"], cwd=folder, check=True)
    return subprocess.check_output([folder / "check"], text=True).splitlines()


def test_our_constants_and_layouts_are_amds(tmp_path):
    ours = ["-idirafter", str(PRELUDE), "-include", "counterlab/host_api.h"]
    theirs = [f"-I{amd_headers()}/include", "-D__HIP_PLATFORM_AMD__", "-include", "hip/hip_runtime_api.h"]
    types = PRELUDE / "counterlab/host_types.h"
    text = subprocess.check_output(["g++", "-E", "-P", "-xc++", types], text=True).partition(
        "typedef enum hipError_t"
    )[2]
    enums = "".join(re.findall(r"(?s)(?:^|enum \w* ?)\s*\{(.*?)\}", text))
    values = re.findall(r"\b(?:hip|HIP_)\w+", enums) + re.findall(
        r"#define ((?:hip|HIP_)\w+) (?!hip)", types.read_text()
    )
    for name, body in re.findall(r"(?s)struct (hip\w+) \{(.*?)\};", text):
        members = re.findall(r"(\w+)(?:\[\d+\])?[,;]", body) if ":" not in body and "}" not in body else []
        values += (
            [f"sizeof({name})", *(f"offsetof({name}, {member})" for member in members)] if members else []
        )
    assert len(values) > 380
    lines = "".join(f'printf("%s %lld\\n", "{value}", (long long)({value}));\n' for value in values)
    source = f"#include <stdio.h>\n#include <stddef.h>\nint main() {{\n{lines}}}"
    assert compiled_and_run(source, tmp_path, *ours) == compiled_and_run(source, tmp_path, *theirs)


def test_our_calls_have_amds_parameters_and_are_all_defined(tmp_path):
    declared = subprocess.check_output(
        ["g++", "-E", "-P", "-xc++", f"-idirafter{PRELUDE}", PRELUDE / "counterlab/host_api.h"], text=True
    )
    blocks = "".join(re.findall(r'(?s)extern "C" \{(.*?)\n\}', declared[declared.index("hipError_t {") :]))
    calls = dict(re.findall(r"\b(hip[A-Z]\w+)\(([^()]*)\)", blocks))
    assert len(calls) > 150
    # A view of a texture's resource is a type that we do without.
    del calls["hipCreateTextureObject"]
    casts = "".join(
        f"auto p{name} = static_cast<{RESULTS.get(name, 'hipError_t')} (*)({plain})>(&::{name});\n"
        for name, parameters in calls.items()
        for plain in [re.sub(r" = \w+", "", parameters)]
    )
    source = f"{casts}int main() {{}}"
    theirs = [f"-I{amd_headers()}/include", "-D__HIP_PLATFORM_AMD__", "-include", "hip/hip_runtime_api.h"]
    runtime = runtime_library.write_runtime(tmp_path)
    compiled_and_run(source, tmp_path, *theirs, "-Wl,--no-as-needed", runtime, f"-Wl,-rpath,{tmp_path}")
