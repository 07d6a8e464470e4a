// A thread for each output. napari_visattn.compute has each kernel's array form.

__device__ inline long long thread_number() {
    return blockIdx.x * (long long)blockDim.x + threadIdx.x;
}

extern "C" __global__ void histogram(
    long long count, const long long* bins, const double* weights, double* totals
) {
    const long long i = thread_number();
    if (i < count) atomicAdd(totals + bins[i], weights[i]);
}

// Filters the middle axis of (outer, inputs, inner). `weights` is (taps, outputs).
extern "C" __global__ void banded(
    long long count, const float* __restrict__ maps, const int* __restrict__ first,
    const float* __restrict__ weights, float* out,
    long long inputs, long long outputs, long long inner, long long taps
) {
    const long long i = thread_number();
    if (i >= count) return;
    const long long row = i / inner;
    const int output = row % outputs;
    const float* source = maps + (row / outputs * inputs + first[output]) * inner + i % inner;
    float total = 0;
    for (int tap = 0; tap < (int)taps; ++tap)
        total += weights[tap * (int)outputs + output] * source[tap * (int)inner];
    out[i] = total;
}

// A thread for each 4x4 block of RGB pixels. `width` is in blocks.
extern "C" __global__ void block_means(
    long long count, const unsigned char* __restrict__ frames, float* planes, long long width
) {
    const long long i = thread_number();
    if (i >= count) return;
    const unsigned char* block = frames + (i / width * 4 * width + i % width) * 12;
    for (int colour = 0; colour < 3; ++colour) {
        int total = 0;
        for (int y = 0; y < 4; ++y)
            for (int x = 0; x < 4; ++x) total += block[y * width * 12 + 3 * x + colour];
        planes[colour * count + i] = total * (1.0f / (255 * 16));
    }
}

extern "C" __global__ void cells_of(
    long long count, const float* position, long long* cells, long long height, long long width
) {
    const long long i = thread_number();
    if (i >= count) return;
    const float y = position[i], x = position[count + i];
    const bool inside = y >= 0 && x >= 0 && y < height && x < width;
    cells[i] = inside ? (int)y * width + (int)x : height * width;
}

extern "C" __global__ void evenly_spaced(
    long long count, const double* running, const double* phase, long long* items, long long size
) {
    const long long i = thread_number();
    if (i >= count) return;
    const double mark = (i + *phase) * (running[size - 1] / count);
    long long low = 0, high = size - 1;
    while (low < high) {
        const long long middle = (low + high) / 2;
        if (running[middle] <= mark) low = middle + 1;
        else high = middle;
    }
    items[i] = low;
}

// SplitMix64 of a counter, so that a generator's whole state is two integers.
__device__ inline unsigned long long mix(unsigned long long z) {
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    return z ^ (z >> 31);
}

extern "C" __global__ void draw(
    long long count, long long seed, long long drawn, long long normal, float* out
) {
    const long long i = thread_number();
    if (i >= count) return;
    const unsigned long long bits = mix(mix(seed) + (drawn + i + 1) * 0x9E3779B97F4A7C15ULL);
    const float u = (bits >> 40) * (1.0f / 16777216), v = (bits & 0xFFFFFF) * (1.0f / 16777216);
    out[i] = normal ? sqrtf(-2 * logf(1 - u)) * cospif(2 * v) : u;
}
