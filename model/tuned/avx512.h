/* kernel.c's instructions for AVX-512 VNNI.
 *
 * A pass has few tokens, so it waits for weights more than it computes. General libraries do the two in turn;
 * `multiply` fetches the next weights while it multiplies.
 */
#define LANES 16 /* floats in a vector */
#define PANEL 32 /* outputs computed together */
#define GROUP 4  /* inputs whose weights lie together */
#define ROWS 12  /* tokens computed together: their sums fill 24 of the 32 registers */
#define CHUNK 96 /* tokens whose inputs stay in the cache */

typedef float Vector __attribute__((vector_size(64), aligned(4), may_alias));
typedef int32_t Wholes __attribute__((vector_size(64), aligned(4), may_alias));
typedef uint8_t Input;

#define ALL _mm512_set1_ps
#define LESSER _mm512_min_ps
#define GREATER _mm512_max_ps
#define LEAST _mm512_reduce_min_ps
#define MOST _mm512_reduce_max_ps
#define SUM _mm512_reduce_add_ps
#define ROOT _mm512_sqrt_ps
#define RECIPROCAL _mm512_rcp14_ps
#define DOUBLED _mm512_scalef_ps /* so many times */
#define ROUNDED(x) _mm512_roundscale_ps(x, 0)
#define WHOLES(x) ((Wholes)_mm512_cvtps_epi32(x))
#define ABOVE(x, y) _mm512_cmp_ps_mask(x, y, _CMP_GT_OQ)

INLINE void store_inputs(Input *to, Wholes x) { _mm_storeu_si128((void *)to, _mm512_cvtusepi32_epi8((__m512i)x)); }
INLINE void store_weights(int8_t *to, Wholes x) { _mm_storeu_si128((void *)to, _mm512_cvtsepi32_epi8((__m512i)x)); }
INLINE int32_t excess(const Input *x, long count) { return 0; }
INLINE int32_t excess_of_weights(const int8_t *w, long count) { return 0; }

/* The sums of `rows` tokens by one panel. It fetches `stride` bytes from `ahead` for each 4 * PANEL that it reads. */
INLINE void multiply(int rows, long inputs, const int8_t *w, const Input *x, Wholes sums[ROWS][2], const int8_t *ahead, long stride) {
    for (long k = 0; k < inputs; k += 4, w += 4 * PANEL, ahead += stride) {
        _mm_prefetch(ahead, _MM_HINT_T1), _mm_prefetch(ahead + 64, _MM_HINT_T1);
        __m512i left = _mm512_loadu_si512(w), right = _mm512_loadu_si512(w + 64);
#pragma GCC unroll 12
        for (int r = 0; r < rows; r++) {
            int32_t bytes;
            memcpy(&bytes, x + r * inputs + k, 4);
            __m512i four = _mm512_set1_epi32(bytes);
            /* Given the intrinsic, GCC copies every sum at every step. */
            __asm__("vpdpbusd %3, %2, %0; vpdpbusd %4, %2, %1"
                    : "+&v"(sums[r][0]), "+&v"(sums[r][1]) : "v"(four), "v"(left), "v"(right));
        }
    }
}
