/* Loops with one cause of slowness each, and their fixed twins. planting.py has the usage. */
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

/* A step is called through a pointer, so if it ended with a jump, no trace of it would be left. */
#pragma GCC optimize("no-optimize-sibling-calls")

namespace {

struct Loop {
    int steps;
    std::function<void()> step;
};

const size_t LARGE = 16 << 20; /* floats */
float *on_gpu;

__global__ void spin(float *data, size_t count, int rounds) {
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < count;
         i += (size_t)gridDim.x * blockDim.x) {
        float x = data[i];
        for (int round = 0; round < rounds; round++)
            x = x * x - 0.75f;
        data[i] = x;
    }
}

void work(float *data, size_t count, int rounds, cudaStream_t stream = 0) {
    const unsigned blocks = (unsigned)((count + 255) / 256);
    spin<<<blocks, 256, 0, stream>>>(data, count, rounds); // <- launch-bound page-migration
}

double now_s() {
    const auto now = std::chrono::steady_clock::now(); // <- host-bound
    return std::chrono::duration<double>(now.time_since_epoch()).count();
}

void think(double seconds) {
    for (const double end_s = now_s() + seconds; now_s() < end_s;)
        continue;
}

float *on_host(size_t count, bool pinned) {
    float *data = pinned ? nullptr : new float[count];
    if (pinned)
        cudaMallocHost(&data, count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        data[i] = (float)(i * 2654435761u % 1024) / 1024;
    return data;
}

void copy(float *to, const float *from, size_t count) {
    const size_t bytes = count * sizeof(float);
    const cudaMemcpyKind any = cudaMemcpyDefault;
    cudaMemcpy(to, from, bytes, any); // <- small-copies pageable-memory transfer-bound
}

Loop small_copies(bool fixed) {
    const size_t all = 8192, each = fixed ? all : 64;
    float *host = on_host(all, false);
    return {100, [=] {
                for (size_t first = 0; first < all; first += each)
                    copy(on_gpu + first, host + first, each);
                work(on_gpu, LARGE, 1);
            }};
}

Loop pageable_memory(bool fixed) {
    float *host = on_host(LARGE, fixed);
    return {25, [=] {
                copy(on_gpu, host, LARGE);
                work(on_gpu, LARGE, 2000);
            }};
}

Loop transfer_bound(bool fixed) {
    float *host = on_host(LARGE, true);
    return {40, [=] {
                if (!fixed)
                    copy(on_gpu, host, LARGE);
                work(on_gpu, LARGE, 100);
                if (!fixed)
                    copy(host, on_gpu, LARGE);
            }};
}

Loop launch_bound(bool fixed) {
    const size_t all = 1 << 18, each = fixed ? all : 1024;
    return {100, [=] {
                for (size_t first = 0; first < all; first += each)
                    work(on_gpu + first, each, 1);
            }};
}

Loop sync_in_loop(bool fixed) {
    return {1000, [=] {
                think(60e-6);
                work(on_gpu, LARGE, 1);
                if (!fixed)
                    cudaDeviceSynchronize(); // <- sync-in-loop
            }};
}

Loop alloc_in_loop(bool fixed) {
    return {200, [=] {
                float *data = on_gpu;
                if (!fixed)
                    cudaMalloc(&data, LARGE * sizeof(float)); // <- alloc-in-loop
                work(data, LARGE / 4, 1);
                if (!fixed)
                    cudaFree(data); // <- alloc-in-loop
            }};
}

Loop too_few_threads(bool fixed) {
    return {40, [=] {
                spin<<<fixed ? 4096 : 2, 256>>>(on_gpu, 1 << 20, 200); // <- too-few-threads
            }};
}

Loop page_migration(bool fixed) {
    const size_t count = 2 << 20;
    float *managed = nullptr;
    cudaMallocManaged(&managed, count * sizeof(float));
    return {30, [=] {
                for (size_t i = 0; i < count && !fixed; i += 1024)
                    managed[i] = 0.5f;
                work(managed, count, 100);
                cudaDeviceSynchronize();
            }};
}

Loop host_bound(bool fixed) {
    return {50, [=] {
                think(fixed ? 0 : 3e-3);
                work(on_gpu, LARGE, 500);
            }};
}

Loop failed_launch(bool fixed) {
    return {20, [=] {
                spin<<<65536, fixed ? 256 : 2048>>>(on_gpu, LARGE, 100); // <- failed-launch
            }};
}

Loop healthy(bool) {
    return {500, [] { work(on_gpu, LARGE, 8000); }};
}

/* Copies hide behind kernels, which come from a graph, on streams that two threads feed. */
Loop healthy_streams(bool) {
    float *host = on_host(LARGE / 4, true);
    cudaStream_t compute, link;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    cudaStreamCreateWithFlags(&compute, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&link, cudaStreamNonBlocking);
    cudaStreamBeginCapture(compute, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 4; i++)
        work(on_gpu, LARGE / 2, 4000, compute);
    cudaStreamEndCapture(compute, &graph);
    cudaGraphInstantiateWithFlags(&replay, graph, 0);
    return {500, [=] {
                cudaGraphLaunch(replay, compute);
                std::thread([=] {
                    cudaMemcpyAsync(on_gpu + LARGE / 2, host, LARGE, cudaMemcpyHostToDevice, link);
                }).join();
                cudaStreamSynchronize(compute);
            }};
}

Loop startup(bool) {
    return {1, [] { work(on_gpu, 1000, 1); }};
}

Loop no_gpu_work(bool) {
    return {1, [] { think(0.01); }};
}

/* A timer's handler ends it, wherever it then is. */
Loop exit_in_handler(bool) {
    signal(SIGALRM, [](int) { exit(7); });
    ualarm(300000, 0);
    return {1 << 30, [] { work(on_gpu, 1024, 1); }};
}

/* It ends with no chance to clean up. */
Loop crash(bool) {
    const double end_s = now_s() + 0.3;
    return {1 << 30, [=] {
                work(on_gpu, LARGE, 1000);
                cudaDeviceSynchronize();
                if (now_s() > end_s)
                    _exit(7);
            }};
}

const struct {
    const char *name;
    Loop (*make)(bool fixed);
} cases[] = {{"small-copies", small_copies},
             {"pageable-memory", pageable_memory},
             {"transfer-bound", transfer_bound},
             {"launch-bound", launch_bound},
             {"sync-in-loop", sync_in_loop},
             {"alloc-in-loop", alloc_in_loop},
             {"too-few-threads", too_few_threads},
             {"page-migration", page_migration},
             {"host-bound", host_bound},
             {"failed-launch", failed_launch},
             {"healthy", healthy},
             {"healthy-streams", healthy_streams},
             {"startup", startup},
             {"no-gpu-work", no_gpu_work},
             {"exit-in-handler", exit_in_handler},
             {"crash", crash}};

double time_s(const Loop &loop) {
    loop.step();
    cudaDeviceSynchronize();
    const double start_s = now_s();
    for (int step = 0; step < loop.steps; step++)
        loop.step();
    cudaDeviceSynchronize();
    return now_s() - start_s;
}

} // namespace

int main(int argc, char **argv) {
    puts("ready");
    fflush(stdout);
    getchar();
    if (cudaMalloc(&on_gpu, LARGE * sizeof(float)) != cudaSuccess) // <- startup
        return 1;
    for (int i = 1; i < argc; i++) {
        if (i > 1)
            getchar();
        for (const auto &planted : cases)
            for (const bool fixed : {false, true})
                if (argv[i] == planted.name + std::string(fixed ? ":fixed" : "")) {
                    const Loop loop = planted.make(fixed);
                    printf("%.9f %d\n", time_s(loop), loop.steps);
                }
        fflush(stdout);
    }
}
