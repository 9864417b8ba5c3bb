/* A stack of post-norm transformer layers in 8 bits, for x86 CPUs with AVX-512 VNNI. native.py mirrors the structs.
 *
 * A pass has few tokens, so it waits for weights more than it computes. General libraries do the two in turn; `tile`
 * fetches the next weights while it multiplies. Each row is computed by itself, so none sways another.
 */
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LANES 16 /* floats in a vector; every width is a multiple */
#define PANEL 32 /* outputs computed together */
#define ROWS 12  /* tokens computed together: their sums fill 24 of the 32 registers */
#define CHUNK 96 /* tokens whose bytes stay in the cache */
#define INLINE static inline __attribute__((always_inline))

typedef float Vector __attribute__((vector_size(64), aligned(4), may_alias));
#define AT(pointer) (*(Vector *)(pointer))
#define ALL(value) _mm512_set1_ps(value)

typedef struct {
    int8_t *weights; /* [outputs / PANEL][inputs / 4][PANEL][4] */
    float *scale, *sum, *bias;
    long inputs, outputs;
} Linear;

typedef struct { const float *gain, *shift; } Norm;
typedef struct { Linear in, out; Norm norm; } Block; /* x = norm(x + out(f(in(x)))) */
typedef struct { Block own, cross, feed; } Layer;    /* only a decoder has `cross` */
typedef struct { Norm entry; const Layer *layers; Linear exit; long depth, heads, width; float epsilon; } Stack;
typedef struct { float step, least; } Range; /* a value is least + step * byte */

/* One text's rows of a pass. An encoder's has only `rows`, which all attend to each other. */
typedef struct {
    long rows, known, length;
    const uint8_t *seen; /* [rows][known + rows]: what each token attends to */
    float *store;        /* [known + rows][depth][2][width]: its tokens' keys and values; the pass fills the last rows */
    const float *source; /* [length][depth][2][width]: those of its source */
} Text;

INLINE Vector exponential(Vector x) {
    Vector power = _mm512_min_ps(_mm512_max_ps(x, ALL(-60)), ALL(60)) * 1.44269504f;
    Vector whole = _mm512_roundscale_ps(power, 0), f = power - whole;
    return _mm512_scalef_ps(1 + f * (.693147f + f * (.240221f + f * (.0555071f + f * (.00967554f + f * .00132765f)))), whole);
}

INLINE Vector gelu(Vector x) { return x * _mm512_rcp14_ps(1 + exponential(x * (-1.5976f - .070566f * x * x))); }

static Range quantise(const float *x, long count, uint8_t *bytes) {
    Vector low = {0}, high = {0};
    for (long i = 0; i < count; i += LANES) low = _mm512_min_ps(low, AT(x + i)), high = _mm512_max_ps(high, AT(x + i));
    float least = _mm512_reduce_min_ps(low), step = (_mm512_reduce_max_ps(high) - least) / 254 + 1e-20f;
    least = step * __builtin_floorf(least / step); /* zero stays exact, and most of GELU's outputs are near it */
    for (long i = 0; i < count; i += LANES)
        _mm_storeu_si128((void *)(bytes + i), _mm512_cvtusepi32_epi8(_mm512_cvtps_epi32((AT(x + i) - least) * (1 / step))));
    return (Range){step, least};
}

/* Fills a Linear's weights, scale and sum from floats [rows][inputs]. Outputs beyond `rows` are zero. */
void pack(const Linear *l, const float *floats, long rows) {
    memset(l->weights + rows / PANEL * PANEL * l->inputs, 0, (l->outputs - rows / PANEL * PANEL) * l->inputs);
    for (long r = 0; r < rows; r++, floats += l->inputs) {
        Vector most = ALL(1e-20f);
        for (long i = 0; i < l->inputs; i += LANES) most = _mm512_max_ps(most, _mm512_abs_ps(AT(floats + i)));
        float scale = l->scale[r] = _mm512_reduce_max_ps(most) / 127;
        __m512i sum = {0};
        int8_t *to = l->weights + r / PANEL * PANEL * l->inputs + r % PANEL * 4, bytes[LANES];
        for (long i = 0; i < l->inputs; i += LANES) {
            __m512i whole = _mm512_cvtps_epi32(AT(floats + i) / scale);
            sum = _mm512_add_epi32(sum, whole);
            _mm_storeu_si128((void *)bytes, _mm512_cvtsepi32_epi8(whole));
            for (long k = 0; k < LANES; k += 4) memcpy(to + (i + k) * PANEL, bytes + k, 4);
        }
        l->sum[r] = _mm512_reduce_add_epi32(sum);
    }
}

/* `rows` tokens by one panel. It fetches `stride` bytes from `ahead` for each 4 * PANEL that it reads. */
INLINE void tile(int rows, const Linear *l, long column, const uint8_t *x, const Range *ranges, float *y,
                 const int8_t *ahead, long stride) {
    __m512i sums[ROWS][2] = {0};
    const int8_t *w = l->weights + column * l->inputs;
    for (long k = 0; k < l->inputs; k += 4, w += 4 * PANEL, ahead += stride) {
        _mm_prefetch(ahead, _MM_HINT_T1), _mm_prefetch(ahead + 64, _MM_HINT_T1);
        __m512i left = _mm512_loadu_si512(w), right = _mm512_loadu_si512(w + 64);
#pragma GCC unroll 12
        for (int r = 0; r < rows; r++) {
            int32_t inputs;
            memcpy(&inputs, x + r * l->inputs + k, 4);
            __m512i four = _mm512_set1_epi32(inputs);
            /* Given the intrinsic, GCC copies every sum at every step. */
            __asm__("vpdpbusd %3, %2, %0; vpdpbusd %4, %2, %1"
                    : "+&v"(sums[r][0]), "+&v"(sums[r][1]) : "v"(four), "v"(left), "v"(right));
        }
    }
#pragma GCC unroll 24
    for (int i = 0; i < 2 * rows; i++) {
        long r = i / 2, c = column + i % 2 * LANES;
        Vector sum = _mm512_cvtepi32_ps(sums[r][i % 2]) * ranges[r].step + AT(l->sum + c) * ranges[r].least;
        AT(y + r * l->outputs + c) = sum * AT(l->scale + c) + AT(l->bias + c);
    }
}

/* y [rows][outputs] = x [rows][inputs] times the weights' transpose, plus the bias. */
void product(const Linear *l, const float *x, long all, float *y) {
    uint8_t bytes[CHUNK * l->inputs];
    Range ranges[CHUNK];
    for (long rows; all; all -= rows, x += rows * l->inputs, y += rows * l->outputs) {
        rows = all < CHUNK ? all : CHUNK;
        for (long r = 0; r < rows; r++) ranges[r] = quantise(x + r * l->inputs, l->inputs, bytes + r * l->inputs);
        long tiles = (rows + ROWS - 1) / ROWS, panel = PANEL * l->inputs;
        for (long column = 0; column < l->outputs; column += PANEL)
            for (long t = 0; t < tiles; t++) {
                long r = rows * t / tiles, stride = 4 * PANEL / tiles;
                const int8_t *ahead = l->weights + column * l->inputs + panel + panel * t / tiles;
#define CASE(n) case n: tile(n, l, column, bytes + r * l->inputs, ranges + r, y + r * l->outputs, ahead, stride); break;
                switch (rows * (t + 1) / tiles - r) {
                    CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12)
                }
            }
    }
}

static void normalise(const Stack *s, Norm norm, float *x, long rows) {
    for (; rows--; x += s->width) {
        Vector sum = {0}, squares = {0};
        for (long i = 0; i < s->width; i += LANES) sum += AT(x + i);
        float mean = _mm512_reduce_add_ps(sum) / s->width;
        for (long i = 0; i < s->width; i += LANES) squares += (AT(x + i) - mean) * (AT(x + i) - mean);
        Vector scale = 1 / _mm512_sqrt_ps(ALL(_mm512_reduce_add_ps(squares) / s->width + s->epsilon));
        for (long i = 0; i < s->width; i += LANES) AT(x + i) = (AT(x + i) - mean) * scale * AT(norm.gain + i) + AT(norm.shift + i);
    }
}

/* One query over `count` keys, `stride` floats apart, of which it sees those marked in `seen`, or all.
 * Each key's value follows it. The softmax runs over the keys, with a head in each lane. */
static void attend(const Stack *s, const float *query, const float *keys, long stride, long count, const uint8_t *seen, float *y) {
    long size = s->width / s->heads, n = 0, most_seen = 0;
    for (long k = 0; k < count; k++) most_seen += !seen || seen[k]; /* one text's tokens, however large the store */
    const float *values[most_seen];
    float weights[most_seen][LANES];
    Vector scale = 1 / _mm512_sqrt_ps(ALL(size)), most = ALL(-1e30f), total = {0};
    for (long k = 0; k < count; k++, keys += stride) {
        if (seen && !seen[k]) continue;
        AT(weights[n]) = ALL(0);
        for (long h = 0; h < s->heads; h++) {
            Vector dot = {0};
            for (long i = h * size; i < (h + 1) * size; i += LANES) dot += AT(query + i) * AT(keys + i);
            weights[n][h] = _mm512_reduce_add_ps(dot);
        }
        values[n++] = keys + s->width;
    }
    for (long k = 0; k < n; k++) most = _mm512_max_ps(most, AT(weights[k]));
    for (long k = 0; k < n; k++) total += AT(weights[k]) = exponential((AT(weights[k]) - most) * scale);
    for (long h = 0; h < s->heads; h++)
        for (long i = h * size; i < (h + 1) * size; i += LANES) {
            Vector sum = {0};
            for (long k = 0; k < n; k++) sum += weights[k][h] * AT(values[k] + i);
            AT(y + i) = sum / total[h];
        }
}

static void add_to(const Stack *s, const Block *block, float *x, long rows, const float *from, float *spare) {
    product(&block->out, from, rows, spare);
    for (long i = 0; i < rows * s->width; i += LANES) AT(x + i) += AT(spare + i);
    normalise(s, block->norm, x, rows);
}

/* From a text's queries, keys and values [rows][3][width] at layer d into y [rows][width]. */
static void attend_within(const Stack *s, const Text *t, long d, const float *made, float *y) {
    long width = s->width, count = t->known + t->rows, stride = t->store ? 2 * width * s->depth : 3 * width;
    for (long r = 0; t->store && r < t->rows; r++)
        memcpy(t->store + (t->known + r) * stride + 2 * width * d, made + (3 * r + 1) * width, 2 * width * sizeof(float));
    const float *keys = t->store ? t->store + 2 * width * d : made + width;
    for (long r = 0; r < t->rows; r++)
        attend(s, made + 3 * width * r, keys, stride, count, t->seen ? t->seen + r * count : NULL, y + r * width);
}

/* Takes the texts' rows x [rows][width] through the stack in place, and through its exit, if it has one, into y.
 * Returns 0 without memory. */
int run(const Stack *s, float *x, long rows, const Text *texts, float *y) {
    long width = s->width, inner = s->layers->feed.in.outputs, widest = inner > 3 * width ? inner : 3 * width;
    float *wide = aligned_alloc(64, rows * (widest + width) * sizeof(float));
    if (!wide) return 0;
    float *narrow = wide + rows * widest;
    normalise(s, s->entry, x, rows);
    for (long d = 0; d < s->depth; d++) {
        const Layer *layer = s->layers + d;
        product(&layer->own.in, x, rows, wide);
        for (long r = 0, t = 0; r < rows; r += texts[t++].rows) attend_within(s, texts + t, d, wide + 3 * width * r, narrow + width * r);
        add_to(s, &layer->own, x, rows, narrow, wide);
        if (texts->source) {
            product(&layer->cross.in, x, rows, wide);
            for (long r = 0, t = 0; r < rows; t++)
                for (long end = r + texts[t].rows; r < end; r++)
                    attend(s, wide + r * width, texts[t].source + 2 * width * d, 2 * width * s->depth, texts[t].length, NULL, narrow + r * width);
            add_to(s, &layer->cross, x, rows, narrow, wide);
        }
        product(&layer->feed.in, x, rows, wide);
        for (long i = 0; i < rows * inner; i += LANES) AT(wide + i) = gelu(AT(wide + i));
        add_to(s, &layer->feed, x, rows, wide, narrow);
    }
    if (y) product(&s->exit, x, rows, y);
    free(wide);
    return 1;
}

/* For each row of states x [rows][width], the `count` likeliest places and their log-probabilities, best first.
 * The first `listed` logits are in `made`, from the stack's exit; the rest are for the vectors `further` [more][width]. */
void likeliest(const Stack *s, const float *x, const float *made, long rows, long listed, const float *further, long more,
               long count, float *best, long *places) {
    long size = (listed + more + LANES - 1) / LANES * LANES;
    float logits[size];
    for (; rows--; x += s->width, made += s->exit.outputs, best += count, places += count) {
        AT(logits + size - LANES) = ALL(-1e30f);
        memcpy(logits, made, listed * sizeof(float));
        for (long f = 0; f < more; f++) {
            Vector dot = {0};
            for (long i = 0; i < s->width; i += LANES) dot += AT(x + i) * AT(further + f * s->width + i);
            logits[listed + f] = _mm512_reduce_add_ps(dot);
        }
        for (long k = 0; k < count; k++) best[k] = -__builtin_inff(), places[k] = 0;
        for (long i = 0; i < size; i += LANES)
            for (unsigned above = _mm512_cmp_ps_mask(AT(logits + i), ALL(best[count - 1]), _CMP_GT_OQ); above; above &= above - 1) {
                long place = i + __builtin_ctz(above), k = count - 1;
                if (logits[place] <= best[k]) continue;
                for (; k && best[k - 1] < logits[place]; k--) best[k] = best[k - 1], places[k] = places[k - 1];
                best[k] = logits[place], places[k] = place;
            }
        Vector total = {0};
        for (long i = 0; i < size; i += LANES) total += exponential(AT(logits + i) - best[0]);
        float log_total = best[0] + __builtin_logf(_mm512_reduce_add_ps(total));
        for (long k = 0; k < count; k++) best[k] -= log_total;
    }
}
