// napari_visattn.compute.markov.forward_pass, on one block of 1,024 threads.

__device__ double block_sum(double value) {
    __shared__ double partial[32];
    for (int offset = 16; offset; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
    __syncthreads();
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = partial[threadIdx.x % 32];
    for (int offset = 16; offset; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
    return value;
}

// A direct convolution adds only positive terms, so float32 keeps even the far tails.
// Each thread slides along a row for RUN neighbouring outputs, which share their loads.
constexpr int RUN = 4;

extern "C" __global__ void __launch_bounds__(1024) forward_pass(
    const double* belief, const double* before, const double* after, const double* mixing,
    const float* quadrants, const int* reaches, double* beliefs, float floor,
    long long steps, long long modes, long long rows, long long columns
) {
    extern __shared__ float shared[];
    const int height = rows, width = columns, cells = height * width, size = modes * cells;
    const int runs = (width + RUN - 1) / RUN;
    float *weights = shared, *mixed = shared + size, *spread = shared + 2 * size;
    for (int i = threadIdx.x; i < size; i += blockDim.x) weights[i] = quadrants[i];

    for (int step = 0; step < steps; ++step, before += size, after += cells, beliefs += size) {
        double total = 0;
        for (int i = threadIdx.x; i < size; i += blockDim.x) {
            double value = 0;
            for (int old = 0; old < modes; ++old) {
                const int source = old * cells + i % cells;
                value += mixing[i / cells * modes + old] * belief[source] * before[source];
            }
            total += beliefs[i] = value;
        }
        total = block_sum(total);
        for (int i = threadIdx.x; i < size; i += blockDim.x) mixed[i] = beliefs[i] / total;
        __syncthreads();

        for (int job = threadIdx.x; job < modes * height * runs; job += blockDim.x) {
            const int mode = job / (height * runs), y = job / runs % height, x = job % runs * RUN;
            const int reach = reaches[mode];
            const int left = max(x - reach, 0), right = min(x + RUN - 1 + reach, width - 1);
            float sums[RUN] = {};
            for (int row = max(y - reach, 0); row <= min(y + reach, height - 1); ++row) {
                const float* source = mixed + mode * cells + row * width;
                const float* kernel = weights + mode * cells + abs(row - y) * width;
                float taps[RUN];
#pragma unroll
                for (int k = 0; k < RUN; ++k) taps[k] = kernel[min(abs(x + k - left), width - 1)];
#pragma unroll 4
                for (int column = left; column <= right; ++column) {
                    const float value = source[column];
#pragma unroll
                    for (int k = RUN - 1; k >= 0; --k) {
                        sums[k] += taps[k] * value;
                        taps[k] = k ? taps[k - 1] : kernel[min(abs(x - column - 1), width - 1)];
                    }
                }
            }
#pragma unroll
            for (int k = 0; k < RUN; ++k)
                if (x + k < width) spread[mode * cells + y * width + x + k] = fmaxf(sums[k], floor);
        }
        __syncthreads();

        total = 0;
        for (int i = threadIdx.x; i < size; i += blockDim.x)
            total += beliefs[i] = spread[i] * after[i % cells];
        total = block_sum(total);
        for (int i = threadIdx.x; i < size; i += blockDim.x) beliefs[i] /= total;
        __syncthreads();
        belief = beliefs;
    }
}
