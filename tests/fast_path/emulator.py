"""Runs CUDA source on the CPU, with a real thread for each of a block's, one block after another."""

import ctypes
import subprocess

BEFORE = """
#include <barrier>
#include <cmath>
#include <deque>
#include <thread>
#include <vector>
using std::exp, std::fmax, std::tanh;

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)

struct Place { int x; };
thread_local Place threadIdx;
static Place blockIdx, gridDim;
static std::deque<std::barrier<>> barriers;  // the block's, and then each warp's
static double offered[1024];

static void __syncthreads() { barriers[0].arrive_and_wait(); }

static double __shfl_xor_sync(unsigned, double value, int apart) {
    auto& warp = barriers[1 + threadIdx.x / 32];
    offered[threadIdx.x] = value;
    warp.arrive_and_wait();
    value = offered[threadIdx.x ^ apart];
    warp.arrive_and_wait();
    return value;
}
"""
AFTER = """
template <class... Arrays>
void run(void (*kernel)(long long, Arrays...), int blocks, long long count, void** arrays) {
    barriers.clear();
    barriers.emplace_back(THREADS);
    for (int warp = 0; warp < THREADS / 32; warp++) barriers.emplace_back(32);
    gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        std::vector<std::jthread> threads;
        for (int number = 0; number < THREADS; number++) threads.emplace_back([=] {
            threadIdx.x = number;
            [=]<size_t... I>(std::index_sequence<I...>) {
                kernel(count, static_cast<Arrays>(arrays[I])...);
            }(std::index_sequence_for<Arrays...>());
        });
    }
}
extern "C" void run_forward(int blocks, long long n, void** arrays) { run(forward, blocks, n, arrays); }
extern "C" void run_backward(int blocks, long long n, void** arrays) { run(backward, blocks, n, arrays); }
"""


def launch_on_cpu(folder, source, name, blocks, threads, count, arrays):
    """As nvrtc.launch, for one source in each folder."""
    library = folder / "kernels.so"
    if not library.exists():
        command = ["g++", "-std=c++20", "-shared", "-fPIC", "-pthread", "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=BEFORE + source + AFTER, text=True, check=True)
    arrays = [array.contiguous() for array in arrays]
    pointers = (ctypes.c_void_p * len(arrays))(*(array.data_ptr() for array in arrays))
    getattr(ctypes.CDLL(library), f"run_{name}")(blocks, ctypes.c_longlong(count), pointers)
