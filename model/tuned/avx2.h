/* kernel.c's instructions for AVX2, where a pass waits for the multiplier.
 *
 * AVX2's product of bytes overflows, so it multiplies in 16 bits, and halves the multiplications by Winograd's identity:
 * x0 w0 + x2 w2 = (x0 + w2)(x2 + w0) - x0 x2 - w0 w2. The last two terms, each a token's or an output's own, are the
 * `excess`. The sums are exact, so they are the same as VNNI's.
 */
#define LANES 8  /* floats in a vector */
#define PANEL 16 /* outputs computed together */
#define GROUP 2  /* inputs whose weights lie together */
#define ROWS 4   /* tokens computed together: their sums fill 8 of the 16 registers */
#define CHUNK 48 /* tokens whose inputs stay in the cache */

typedef float Vector __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t Wholes __attribute__((vector_size(32), aligned(4), may_alias));
typedef int16_t Input;

#define ALL _mm256_set1_ps
#define LESSER _mm256_min_ps
#define GREATER _mm256_max_ps
#define ROOT _mm256_sqrt_ps
#define RECIPROCAL(x) (1 / (x)) /* the approximate instruction differs among makers */
#define DOUBLED(x, times) ((x) * (Vector)((WHOLES(times) + 127) << 23))
#define ROUNDED(x) _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT)
#define WHOLES(x) ((Wholes)_mm256_cvtps_epi32(x))
#define ABOVE(x, y) _mm256_movemask_ps(_mm256_cmp_ps(x, y, _CMP_GT_OQ))
#define REDUCTION(name, with)                                                 \
    INLINE float name(Vector x) {                                             \
        __m128 half = with(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1)); \
        half = with(half, _mm_movehl_ps(half, half));                         \
        return with(half, _mm_movehdup_ps(half))[0];                          \
    }
REDUCTION(LEAST, _mm_min_ps)
REDUCTION(MOST, _mm_max_ps)
REDUCTION(SUM, _mm_add_ps)

INLINE __m128i narrowed(Wholes x) { return _mm_packs_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1)); }
INLINE __m256i widened(const int8_t *w) { return _mm256_cvtepi8_epi16(_mm_loadu_si128((void *)w)); }
INLINE void store_inputs(Input *to, Wholes x) { _mm_storeu_si128((void *)to, narrowed(x)); }
INLINE void store_weights(int8_t *to, Wholes x) { _mm_storel_epi64((void *)to, _mm_packs_epi16(narrowed(x), narrowed(x))); }

INLINE int32_t excess(const Input *x, long count) {
    Wholes twice = {0};
    for (long i = 0; i < count; i += 16) {
        __m256i some = _mm256_loadu_si256((void *)(x + i));
        twice += (Wholes)_mm256_madd_epi16(some, _mm256_shuffle_epi32(some, _MM_SHUFFLE(2, 3, 0, 1)));
    }
    return twice[0] + twice[2] + twice[4] + twice[6];
}

INLINE int32_t excess_of_weights(const int8_t *w, long count) {
    Input wide[count];
    for (long i = 0; i < count; i += 16) _mm256_storeu_si256((void *)(wide + i), widened(w + i));
    return excess(wide, count);
}

/* The sums of `rows` tokens by one panel. It fetches `stride` bytes from `ahead` for each 4 * PANEL that it reads. */
INLINE void multiply(int rows, long inputs, const int8_t *w, const Input *x, Wholes sums[ROWS][2], const int8_t *ahead, long stride) {
    for (long k = 0; k < inputs; k += 4, w += 4 * PANEL, ahead += stride) {
        _mm_prefetch(ahead, _MM_HINT_T1);
        __m256i left = widened(w), right = widened(w + 16), next_left = widened(w + 32), next_right = widened(w + 48);
#pragma GCC unroll 4
        for (int r = 0; r < rows; r++) {
            const float *pairs = (const float *)(x + r * inputs + k); /* as floats, a broadcast is only a load */
            __m256 two = _mm256_broadcast_ss(pairs), next = _mm256_broadcast_ss(pairs + 1), a, b;
            /* Given the intrinsics, GCC spills the sums. */
            __asm__("vpaddw %8, %4, %2; vpaddw %6, %5, %3; vpaddw %9, %4, %4; vpaddw %7, %5, %5;"
                    "vpmaddwd %3, %2, %2; vpmaddwd %5, %4, %4; vpaddd %2, %0, %0; vpaddd %4, %1, %1"
                    : "+x"(sums[r][0]), "+x"(sums[r][1]), "=&x"(a), "=&x"(b), "+&x"(two), "+&x"(next)
                    : "x"(left), "x"(right), "x"(next_left), "x"(next_right));
        }
    }
}
