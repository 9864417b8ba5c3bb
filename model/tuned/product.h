/* kernel.c's linear layer: weights and inputs in 8 bits, on one thread or with a helper. */
typedef struct {
    int8_t *weights; /* [outputs / PANEL][inputs / GROUP][PANEL][GROUP] */
    float *scale, *sum, *bias;
    int32_t *excess;
    long inputs, outputs;
} Linear;

typedef struct { float step, least; int32_t excess; } Range; /* a value is least + step * input */

/* A product whose columns a helper may take some of. */
typedef struct {
    const Linear *linear;
    const Input *x;
    const Range *ranges;
    float *y;
    long rows;
    atomic_long next; /* the first column that no thread has taken */
    _Atomic enum { NONE, OFFERED, TAKEN, OVER } state;
} Work;

static Range quantise(const float *x, long count, Input *inputs) {
    Vector low = {0}, high = {0};
    for (long i = 0; i < count; i += LANES) low = LESSER(low, AT(x + i)), high = GREATER(high, AT(x + i));
    float least = LEAST(low), step = (MOST(high) - least) / 254 + 1e-20f;
    least = step * __builtin_floorf(least / step); /* zero stays exact, and most of GELU's outputs are near it */
    for (long i = 0; i < count; i += LANES) store_inputs(inputs + i, WHOLES((AT(x + i) - least) * (1 / step)));
    return (Range){step, least, excess(inputs, count)};
}

/* Fills a Linear but for its bias from floats [rows][inputs]. Outputs beyond `rows` are zero. */
void pack(const Linear *l, const float *floats, long rows) {
    long inputs = l->inputs;
    int8_t bytes[inputs];
    memset(l->weights + rows / PANEL * PANEL * inputs, 0, (l->outputs - rows / PANEL * PANEL) * inputs);
    for (long r = 0; r < rows; r++, floats += inputs) {
        Vector most = ALL(1e-20f), sum = {0};
        for (long i = 0; i < inputs; i += LANES) most = GREATER(most, GREATER(AT(floats + i), -AT(floats + i)));
        float scale = l->scale[r] = MOST(most) / 127;
        for (long i = 0; i < inputs; i += LANES) {
            Vector whole = ROUNDED(AT(floats + i) / scale);
            sum += whole, store_weights(bytes + i, WHOLES(whole));
        }
        int8_t *to = l->weights + r / PANEL * PANEL * inputs + r % PANEL * GROUP;
#pragma GCC unroll 8
        for (long i = 0; i < inputs; i += GROUP) memcpy(to + i * PANEL, bytes + i, GROUP);
        l->sum[r] = SUM(sum), l->excess[r] = excess_of_weights(bytes, inputs);
    }
}

/* `rows` tokens from `first` by one panel. */
INLINE void tile(int rows, const Work *work, long first, long column, const int8_t *ahead, long stride) {
    const Linear *l = work->linear;
    const Range *ranges = work->ranges + first;
    float *y = work->y + first * l->outputs;
    Wholes sums[ROWS][2] = {0};
    multiply(rows, l->inputs, l->weights + column * l->inputs, work->x + first * l->inputs, sums, ahead, stride);
#pragma GCC unroll 24
    for (int i = 0; i < 2 * rows; i++) {
        long r = i / 2, c = column + i % 2 * LANES;
        Wholes whole = sums[r][i % 2] - ranges[r].excess - *(Wholes *)(l->excess + c);
        Vector sum = __builtin_convertvector(whole, Vector) * ranges[r].step + AT(l->sum + c) * ranges[r].least;
        AT(y + r * l->outputs + c) = sum * AT(l->scale + c) + AT(l->bias + c);
    }
}

/* Takes a quarter of the columns that are left until none is, so that two threads end together. */
static void take_columns(Work *work) {
    const Linear *l = work->linear;
    long rows = work->rows, tiles = (rows + ROWS - 1) / ROWS, panel = PANEL * l->inputs, left;
    while ((left = l->outputs - work->next) > 0) {
        long size = (left / (4 * PANEL) + 1) * PANEL, column = atomic_fetch_add(&work->next, size);
        for (long end = column + size; column < end && column < l->outputs; column += PANEL)
            for (long t = 0; t < tiles; t++) {
                long r = rows * t / tiles, stride = 4 * PANEL / tiles;
                const int8_t *ahead = l->weights + column * l->inputs + panel + panel * t / tiles;
#define CASE(n) case n: if (n <= ROWS) tile(n, work, r, column, ahead, stride); break;
                switch (rows * (t + 1) / tiles - r) {
                    CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12)
                }
            }
    }
}

static int claim(Work *work, int state) {
    __typeof__(+work->state) offered = OFFERED;
    return atomic_compare_exchange_strong(&work->state, &offered, state);
}

/* A helper's thread. It spins, since it lives for one pass and products follow each other within microseconds. */
static void *help(void *argument) {
    for (Work *work = argument; work->state != OVER; sched_yield())
        if (claim(work, TAKEN)) take_columns(work), work->state = NONE;
    return NULL;
}

/* y [rows][outputs] = x [rows][inputs] times the weights' transpose, plus the bias. */
static void product_in(Work *work, const Linear *l, const float *x, long all, float *y) {
    Input inputs[CHUNK * l->inputs];
    Range ranges[CHUNK];
    for (long rows; all; all -= rows, x += rows * l->inputs, y += rows * l->outputs) {
        rows = all < CHUNK ? all : CHUNK;
        for (long r = 0; r < rows; r++) ranges[r] = quantise(x + r * l->inputs, l->inputs, inputs + r * l->inputs);
        work->linear = l, work->x = inputs, work->ranges = ranges, work->y = y, work->rows = rows, work->next = 0;
        work->state = OFFERED;
        take_columns(work);
        if (!claim(work, NONE))
            while (work->state != NONE) sched_yield();
    }
}

void product(const Linear *l, const float *x, long rows, float *y) { product_in(&(Work){0}, l, x, rows, y); }
