// napari_visattn.compute.cascade.stages_passed, a thread for each window.
extern "C" __global__ void stages_passed(
    long long count, const int* __restrict__ tables, const int* origins, const int* sizes,
    const int* __restrict__ corners, const int* __restrict__ votes, const int* ends,
    const int* thresholds, int* passed, long long weak_count, long long stages
) {
    const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i >= count) return;
    const int* window = tables + origins[i];
    const int* offsets = corners + sizes[i] * weak_count * 16;
    const int ring[8] = {0, 1, 2, 6, 10, 9, 8, 4};  // each block's top left corner
    int stage = 0;
    for (int weak = 0; stage < stages; ++stage) {
        int total = 0;
        for (; weak < ends[stage]; ++weak) {
            int at[16];
#pragma unroll
            for (int corner = 0; corner < 16; ++corner)
                at[corner] = window[offsets[weak * 16 + corner]];
            const int middle = at[10] - at[9] - at[6] + at[5];
            int code = 0;
#pragma unroll
            for (int bit = 0; bit < 8; ++bit) {
                const int c = ring[bit];
                code = 2 * code + (at[c + 5] - at[c + 4] - at[c + 1] + at[c] >= middle);
            }
            total += votes[weak * 256 + code];
        }
        if (total < thresholds[stage]) break;
    }
    passed[i] = stage;
}
