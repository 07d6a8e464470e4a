// napari_visattn.compute.epitome_palettes and epitome_windows have each kernel's array form.

constexpr int MOST_STELS = 12;
constexpr int WARP = 32;
constexpr int CHANNELS_A_THREAD = 8;

// Every lane gets the sum, added in a fixed order so that runs repeat.
__device__ inline float warp_sum(float value) {
    for (int lanes = WARP / 2; lanes; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
    return value;
}

__device__ inline int wrapped(int position, int side) {
    return position < side ? position : position - side;
}

// A warp for each image and shift. A sweep over the pixels infers q(s) from the last palette and
// gathers the moments for the next, so q(s) is never stored. Loops over stels are unrolled to keep
// the arrays in registers.
extern "C" __global__ void __launch_bounds__(256) fit_palettes(
    long long count, const float* __restrict__ stels, const float* __restrict__ images,
    const long long* __restrict__ shifts, const float* __restrict__ prior,
    float* energies, float* segmentations, float floor, float least_count, long long iterations,
    long long stel_count, long long height, long long width,
    long long window_height, long long window_width, long long shifts_an_image
) {
    const long long thread = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (thread >= count) return;
    const long long item = thread / WARP, image = item / shifts_an_image;
    const int S = stel_count, H = height, W = width, w = window_width, size = window_height * w;
    const int top = shifts[2 * item], left = shifts[2 * item + 1];
    const bool keep = (item + 1) % shifts_an_image == 0;
    const float* pixels = images + image * 3 * size;

    float palette[MOST_STELS][7], moments[MOST_STELS][7], energy = 0, penalty = 0;
    for (int sweep = 0; sweep <= iterations; ++sweep) {
        const bool last = sweep == iterations;
#pragma unroll
        for (int s = 0; s < MOST_STELS; ++s)
#pragma unroll
            for (int m = 0; m < 7; ++m) moments[s][m] = 0;

        for (int i = thread % WARP; i < size; i += WARP) {
            const float* under = stels + wrapped(top + i / w, H) * W + wrapped(left + i % w, W);
            const float x[3] = {pixels[i], pixels[size + i], pixels[2 * size + i]};
            float q[MOST_STELS], least = 1e30f, evidence = 0;
#pragma unroll
            for (int s = 0; s < MOST_STELS; ++s) if (s < S) {
                q[s] = 0;
                if (sweep) {
                    q[s] = palette[s][0];
#pragma unroll
                    for (int c = 0; c < 3; ++c) {
                        const float error = x[c] - palette[s][1 + c];
                        q[s] += palette[s][4 + c] * error * error;
                    }
                }
                least = fminf(least, q[s]);
            }
#pragma unroll
            for (int s = 0; s < MOST_STELS; ++s) if (s < S) {
                q[s] = under[s * H * W] * __expf(least - q[s]);
                evidence += q[s];
            }
            if (last) energy += least - logf(evidence);
            const float share = 1 / evidence;
#pragma unroll
            for (int s = 0; s < MOST_STELS; ++s) if (s < S) {
                const float weight = q[s] * share;
                if (last && keep) segmentations[(image * S + s) * size + i] = weight;
                moments[s][0] += weight;
#pragma unroll
                for (int c = 0; c < 3; ++c) {
                    moments[s][1 + c] += weight * x[c];
                    moments[s][4 + c] += weight * x[c] * x[c];
                }
            }
        }
        if (last) break;

        penalty = 0;
#pragma unroll
        for (int s = 0; s < MOST_STELS; ++s) if (s < S) {
            const float share = 1 / (warp_sum(moments[s][0]) + prior[s] + least_count);
            float volume = 248.05021f;  // (2 pi) cubed
#pragma unroll
            for (int c = 0; c < 3; ++c) {
                const float first = prior[(1 + c) * S + s], second = prior[(4 + c) * S + s];
                const float mean = (warp_sum(moments[s][1 + c]) + first) * share;
                const float square = (warp_sum(moments[s][4 + c]) + second) * share;
                const float variance = fmaxf(square - mean * mean, floor);
                volume *= variance;
                palette[s][1 + c] = mean;
                palette[s][4 + c] = 0.5f / variance;
                penalty += (second - mean * (2 * first - mean * prior[s])) / (2 * variance);
            }
            palette[s][0] = 0.5f * logf(volume);
            penalty += prior[s] * palette[s][0];
        }
    }
    energy = warp_sum(energy) + penalty;
    if (thread % WARP == 0) energies[item] = energy;
}

// A thread for a few channels of each pixel of the torus. It visits the windows in order, because
// atomic additions would round differently from run to run.
extern "C" __global__ void add_windows(
    long long count, const float* __restrict__ windows, const long long* __restrict__ shifts,
    float* total, long long images, long long channels, long long height, long long width,
    long long window_height, long long window_width
) {
    const long long thread = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (thread >= count) return;
    const int H = height, W = width, h = window_height, w = window_width;
    const int pixel = thread % (H * W), row = pixel / W, column = pixel % W;
    const int first = thread / (H * W) * CHANNELS_A_THREAD;
    const int own = min(CHANNELS_A_THREAD, (int)channels - first);
    float sums[CHANNELS_A_THREAD] = {};
#pragma unroll 4
    for (int image = 0; image < (int)images; ++image) {
        const int y = wrapped(row + H - (int)shifts[2 * image], H);
        const int x = wrapped(column + W - (int)shifts[2 * image + 1], W);
        if (y >= h || x >= w) continue;
        const float* source = windows + ((image * channels + first) * h + y) * w + x;
#pragma unroll
        for (int c = 0; c < CHANNELS_A_THREAD; ++c) if (c < own) sums[c] += source[c * h * w];
    }
#pragma unroll
    for (int c = 0; c < CHANNELS_A_THREAD; ++c)
        if (c < own) total[(long long)(first + c) * H * W + pixel] = sums[c];
}
