/* The same as turns.py, for empty kernels that are launched from C++. */
#include <chrono>
#include <cstdio>

__global__ void increment(float *data) {
    data[threadIdx.x] += 1;
}

int main() {
    const int steps = 4000;
    float *data = nullptr;
    cudaMalloc(&data, 32 * sizeof *data);
    increment<<<1, 32>>>(data);
    puts("ready");
    for (fflush(stdout); getchar() == '\n'; fflush(stdout)) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < steps; i++)
            increment<<<1, 32>>>(data);
        cudaDeviceSynchronize();
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        printf("%g %d\n", time.count(), steps);
    }
}
