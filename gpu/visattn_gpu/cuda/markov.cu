// napari_visattn.compute.markov.forward_pass. The steps are sequential and small, so each is one
// launch that the whole card shares: a warp for each output.
//
// Beliefs are left unnormalised, since their sum needs every block. Each block instead sums the
// previous step's belief for itself as it loads it.

__device__ double block_sum(double value) {
    __shared__ double partial[32];
    for (int offset = 16; offset; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : 0;
    for (int offset = 16; offset; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
    return value;
}

extern "C" __global__ void forward_step(
    const double* first, const double* before, const double* after, const double* mixing,
    const double* quadrants, double* beliefs, double floor,
    long long modes, long long rows, long long columns, long long step
) {
    extern __shared__ double mixed[];
    const int width = columns, cells = rows * width, size = modes * cells;
    const double* belief = step ? beliefs + (step - 1) * size : first;
    before += step * size;

    double total = 0;
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
        double value = 0;
        for (int old = 0; old < (int)modes; ++old) {
            const int source = old * cells + i % cells;
            value += mixing[i / cells * modes + old] * belief[source] * before[source];
        }
        total += mixed[i] = value;
    }
    total = block_sum(total);

    const int output = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    if (output >= size) return;
    const int cell = output % cells, offset = output - cell, y = cell / width, x = cell % width;
    double sum = 0;
    for (int i = threadIdx.x % 32; i < cells; i += 32) {
        const int distance = abs(i / width - y) * width + abs(i % width - x);
        sum += quadrants[offset + distance] * mixed[offset + i];
    }
    for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
    if (threadIdx.x % 32 == 0)
        beliefs[step * size + output] = fmax(sum / total, floor) * after[step * cells + cell];
}
