/* A stack of post-norm transformer layers in 8 bits, for x86 CPUs. native.py mirrors the structs.
 *
 * Each row is computed by itself, so none sways another. Every width is a multiple of 16.
 */
#include <immintrin.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HEADS 16 /* at most */
#define INLINE static inline __attribute__((always_inline))
#define AT(pointer) (*(Vector *)(pointer))

#ifdef __AVX512VNNI__
#include "avx512.h"
#else
#include "avx2.h"
#endif
#include "product.h"

typedef struct { const float *gain, *shift; } Norm;
typedef struct { Linear in, out; Norm norm; } Block; /* x = norm(x + out(f(in(x)))) */
typedef struct { Block own, cross, feed; } Layer;    /* only a decoder has `cross` */
typedef struct { Norm entry; const Layer *layers; Linear exit; long depth, heads, width; float epsilon; } Stack;

/* One text's rows of a pass. An encoder's has only `rows`, which all attend to each other. */
typedef struct {
    long rows, known, length;
    const uint8_t *seen; /* [rows][known + rows]: what each token attends to */
    float *store;        /* [known + rows][depth][2][width]: its tokens' keys and values; the pass fills the last rows */
    const float *source; /* [length][depth][2][width]: those of its source */
} Text;

INLINE Vector exponential(Vector x) {
    Vector power = LESSER(GREATER(x, ALL(-60)), ALL(60)) * 1.44269504f;
    Vector whole = ROUNDED(power), f = power - whole;
    return DOUBLED(1 + f * (.693147f + f * (.240221f + f * (.0555071f + f * (.00967554f + f * .00132765f)))), whole);
}

INLINE Vector gelu(Vector x) { return x * RECIPROCAL(1 + exponential(x * (-1.5976f - .070566f * x * x))); }

static void normalise(const Stack *s, Norm norm, float *x, long rows) {
    for (; rows--; x += s->width) {
        Vector sum = {0}, squares = {0};
        for (long i = 0; i < s->width; i += LANES) sum += AT(x + i);
        float mean = SUM(sum) / s->width;
        for (long i = 0; i < s->width; i += LANES) squares += (AT(x + i) - mean) * (AT(x + i) - mean);
        Vector scale = 1 / ROOT(ALL(SUM(squares) / s->width + s->epsilon));
        for (long i = 0; i < s->width; i += LANES) AT(x + i) = (AT(x + i) - mean) * scale * AT(norm.gain + i) + AT(norm.shift + i);
    }
}

/* One query over `count` keys, `stride` floats apart, of which it sees those marked in `seen`, or all.
 * Each key's value follows it. The softmax runs over the keys, with a head in each lane. */
static void attend(const Stack *s, const float *query, const float *keys, long stride, long count, const uint8_t *seen, float *y) {
    long size = s->width / s->heads, n = 0, most_seen = 0;
    for (long k = 0; k < count; k++) most_seen += !seen || seen[k]; /* one text's tokens, however large the store */
    const float *values[most_seen];
    float weights[most_seen][HEADS], total[HEADS] = {0};
    Vector scale = 1 / ROOT(ALL(size));
    for (long k = 0; k < count; k++, keys += stride) {
        if (seen && !seen[k]) continue;
        memset(weights[n], 0, sizeof *weights);
        for (long h = 0; h < s->heads; h++) {
            Vector dot = {0};
            for (long i = h * size; i < (h + 1) * size; i += LANES) dot += AT(query + i) * AT(keys + i);
            weights[n][h] = SUM(dot);
        }
        values[n++] = keys + s->width;
    }
    for (long h = 0; h < s->heads; h += LANES) {
        Vector most = ALL(-1e30f);
        for (long k = 0; k < n; k++) most = GREATER(most, AT(weights[k] + h));
        for (long k = 0; k < n; k++) AT(total + h) += AT(weights[k] + h) = exponential((AT(weights[k] + h) - most) * scale);
    }
    for (long h = 0; h < s->heads; h++)
        for (long i = h * size; i < (h + 1) * size; i += LANES) {
            Vector sum = {0};
            for (long k = 0; k < n; k++) sum += weights[k][h] * AT(values[k] + i);
            AT(y + i) = sum / total[h];
        }
}

static void add_to(Work *work, const Stack *s, const Block *block, float *x, long rows, const float *from, float *spare) {
    product_in(work, &block->out, from, rows, spare);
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
 * If `helped`, a second thread shares the products. Returns 0 without memory. */
int run(const Stack *s, float *x, long rows, const Text *texts, float *y, int helped) {
    long width = s->width, inner = s->layers->feed.in.outputs, widest = inner > 3 * width ? inner : 3 * width;
    float *wide = aligned_alloc(64, rows * (widest + width) * sizeof(float));
    if (!wide) return 0;
    float *narrow = wide + rows * widest;
    Work *work = &(Work){0};
    pthread_t helper;
    helped = helped && !pthread_create(&helper, NULL, help, work);
    normalise(s, s->entry, x, rows);
    for (long d = 0; d < s->depth; d++) {
        const Layer *layer = s->layers + d;
        product_in(work, &layer->own.in, x, rows, wide);
        for (long r = 0, t = 0; r < rows; r += texts[t++].rows) attend_within(s, texts + t, d, wide + 3 * width * r, narrow + width * r);
        add_to(work, s, &layer->own, x, rows, narrow, wide);
        if (texts->source) {
            product_in(work, &layer->cross.in, x, rows, wide);
            for (long r = 0, t = 0; r < rows; t++)
                for (long end = r + texts[t].rows; r < end; r++)
                    attend(s, wide + r * width, texts[t].source + 2 * width * d, 2 * width * s->depth, texts[t].length, NULL, narrow + r * width);
            add_to(work, s, &layer->cross, x, rows, narrow, wide);
        }
        product_in(work, &layer->feed.in, x, rows, wide);
        for (long i = 0; i < rows * inner; i += LANES) AT(wide + i) = gelu(AT(wide + i));
        add_to(work, s, &layer->feed, x, rows, wide, narrow);
    }
    if (y) product_in(work, &s->exit, x, rows, y);
    work->state = OVER;
    if (helped) pthread_join(helper, NULL);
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
            logits[listed + f] = SUM(dot);
        }
        for (long k = 0; k < count; k++) best[k] = -__builtin_inff(), places[k] = 0;
        for (long i = 0; i < size; i += LANES)
            for (unsigned above = ABOVE(AT(logits + i), ALL(best[count - 1])); above; above &= above - 1) {
                long place = i + __builtin_ctz(above), k = count - 1;
                if (logits[place] <= best[k]) continue;
                for (; k && best[k - 1] < logits[place]; k--) best[k] = best[k - 1], places[k] = places[k - 1];
                best[k] = logits[place], places[k] = place;
            }
        Vector total = {0};
        for (long i = 0; i < size; i += LANES) total += exponential(AT(logits + i) - best[0]);
        float log_total = best[0] + __builtin_logf(SUM(total));
        for (long k = 0; k < count; k++) best[k] -= log_total;
    }
}
