/* Reduces audio of a known length to the columns of a picture: peaks, and perhaps a spectrum.
 * It takes the audio in blocks, and its memory does not depend on the length. */
#include <complex.h>
#include <math.h>

#include "lua/samples.h"
#include "module.h"

enum { WINDOW_BITS = 11, WINDOW = 1 << WINDOW_BITS, BINS = WINDOW / 2 };
enum { MAX_WINDOWS_PER_COLUMN = 8, MAX_COLUMNS = 1 << 14 };

struct column {
    float low[2], high[2];
};

/* Left is the real part, and right the imaginary one, so one transform serves both. */
struct spectrum {
    float complex recent[WINDOW], turns[WINDOW / 2];
    float taper[WINDOW];
    uint16_t reversed[WINDOW];
    uint64_t windows, windows_done, position;
    float power[]; /* the most in each bin of each column; a full-scale sine has 1 */
};

/* Its user value is the spectrum. */
struct scope {
    uint64_t frames, position;
    uint32_t count, filling;
    struct spectrum *spectrum;
    struct column columns[];
};

static struct scope *check_scope(lua_State *L)
{
    return luaL_checkudata(L, 1, "keyon.Scope");
}

static float complex pair_of(float real, float imaginary)
{
    return (union {
               float parts[2];
               float complex whole;
           }){
        { real, imaginary }
    }.whole;
}

/* Without C's care for infinities, which costs a call. */
static float complex times(float complex a, float complex b)
{
    const float real = crealf(a) * crealf(b) - cimagf(a) * cimagf(b);
    return pair_of(real, crealf(a) * cimagf(b) + cimagf(a) * crealf(b));
}

static float power_of(float complex value)
{
    return crealf(times(value, conjf(value)));
}

static void add_window(const struct spectrum *spectrum, float *power)
{
    float complex bins[WINDOW];
    for (size_t i = 0; i < WINDOW; i++)
        bins[spectrum->reversed[i]] =
            spectrum->recent[(spectrum->position + i) % WINDOW] * spectrum->taper[i];
    for (size_t half = 1; half < WINDOW; half *= 2) {
        for (size_t start = 0; start < WINDOW; start += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                float complex *pair = bins + start + i;
                const float complex turned = times(pair[half], spectrum->turns[i * (BINS / half)]);
                pair[half] = pair[0] - turned;
                pair[0] += turned;
            }
        }
    }
    for (size_t bin = 0; bin < BINS; bin++) {
        const float both = power_of(bins[bin]) + power_of(bins[(WINDOW - bin) % WINDOW]);
        power[bin] = both > power[bin] ? both : power[bin];
    }
}

/* The windows' centres are spread evenly over the audio. */
static uint64_t window_end(const struct scope *scope)
{
    const struct spectrum *spectrum = scope->spectrum;
    if (spectrum->windows_done == spectrum->windows)
        return UINT64_MAX;
    return (2 * spectrum->windows_done + 1) * scope->frames / (2 * spectrum->windows) + WINDOW / 2;
}

static void analyse(struct scope *scope, struct samples samples, size_t frames)
{
    struct spectrum *spectrum = scope->spectrum;
    uint64_t due = window_end(scope);
    for (size_t i = 0; i < frames; i++) {
        spectrum->recent[spectrum->position++ % WINDOW] =
            pair_of(sample_at(samples, 2 * i), sample_at(samples, 2 * i + 1));
        for (; spectrum->position >= due; due = window_end(scope)) {
            const size_t column = spectrum->windows_done++ * scope->count / spectrum->windows;
            add_window(spectrum, spectrum->power + column * BINS);
        }
    }
}

static void widen(struct column *column, struct samples samples, size_t from, size_t to)
{
    struct column peaks = *column;
    for (size_t frame = from; frame < to; frame++) {
        for (size_t side = 0; side < 2; side++) {
            const float value = sample_at(samples, 2 * frame + side);
            peaks.low[side] = value < peaks.low[side] ? value : peaks.low[side];
            peaks.high[side] = value > peaks.high[side] ? value : peaks.high[side];
        }
    }
    *column = peaks;
}

/* scope:add(bytes, sample type). With fewer frames than columns, a frame fills several. */
static int add(lua_State *L)
{
    struct scope *scope = check_scope(L);
    const struct samples samples = check_samples(L, 2);
    const uint64_t start = scope->position, end = start + samples.frames;
    for (; scope->filling < scope->count; scope->filling++) {
        const uint64_t first = scope->filling * scope->frames / scope->count;
        const uint64_t next = (scope->filling + 1) * scope->frames / scope->count;
        const uint64_t last = next > first ? next : first + 1;
        widen(&scope->columns[scope->filling], samples, first > start ? first - start : 0,
              (last < end ? last : end) - start);
        if (last > end)
            break;
    }
    scope->position = end;
    if (scope->spectrum)
        analyse(scope, samples, samples.frames);
    return 0;
}

/* scope:peaks(channel) gives the lists of lows and highs; without a channel, over both. Each
 * column's range includes 0. */
static int peaks(lua_State *L)
{
    const struct scope *scope = check_scope(L);
    const bool both = lua_isnoneornil(L, 2);
    const size_t first = both ? 0 : check_range(L, 2, 1, 2) - 1, last = both ? 1 : first;
    lua_createtable(L, (int)scope->count, 0);
    lua_createtable(L, (int)scope->count, 0);
    for (uint32_t i = 0; i < scope->count; i++) {
        const struct column *column = &scope->columns[i];
        lua_pushnumber(L, fminf(column->low[first], column->low[last]));
        lua_rawseti(L, -3, i + 1);
        lua_pushnumber(L, fmaxf(column->high[first], column->high[last]));
        lua_rawseti(L, -2, i + 1);
    }
    return 2;
}

/* scope:spectrogram(edges, floor in dB, top in dB, levels) gives a byte for each pixel, from 0 to
 * levels - 1. `edges` are those of the rows, from the top down, as fractions of the sample rate. */
static int spectrogram(lua_State *L)
{
    struct scope *scope = check_scope(L);
    luaL_argcheck(L, scope->spectrum, 1, "it has no spectrum");
    const lua_Integer rows = luaL_len(L, 2) - 1;
    const double floor_db = luaL_checknumber(L, 3), span_db = luaL_checknumber(L, 4) - floor_db;
    const double last_level = (double)check_range(L, 5, 2, 256) - 1;
    luaL_argcheck(L, rows > 0 && rows <= MAX_COLUMNS, 2, "the edges of some rows expected");
    analyse(scope, (struct samples){ 0 }, WINDOW);

    uint8_t *pixels = lua_newuserdatauv(L, rows * scope->count, 0);
    for (lua_Integer row = 0; row < rows; row++) {
        size_t bins[2];
        for (int edge = 0; edge < 2; edge++) {
            lua_geti(L, 2, row + 1 + edge);
            bins[edge] = (size_t)fmin(fmax(round(lua_tonumber(L, -1) * WINDOW), 0), BINS - 1);
            lua_pop(L, 1);
        }
        for (size_t column = 0; column < scope->count; column++) {
            const float *power = scope->spectrum->power + column * BINS;
            float most = power[bins[1]];
            for (size_t bin = bins[1] + 1; bin < bins[0]; bin++)
                most = power[bin] > most ? power[bin] : most;
            const double level = (10 * log10f(most) - floor_db) / span_db;
            pixels[row * scope->count + column] = (uint8_t)(fmin(fmax(level, 0), 1) * last_level);
        }
    }
    lua_pushlstring(L, (const char *)pixels, rows * scope->count);
    return 1;
}

/* The taper is Blackman and Harris's of four terms, whose side lobes are 92 dB down. */
static struct spectrum *push_spectrum(lua_State *L, uint32_t columns, uint64_t frames)
{
    const size_t size = sizeof(struct spectrum) + sizeof(float) * BINS * columns;
    struct spectrum *spectrum = memset(lua_newuserdatauv(L, size, 0), 0, size);
    const uint64_t wanted = frames / columns / (WINDOW / 2) + 1;
    spectrum->windows =
        columns * (wanted < MAX_WINDOWS_PER_COLUMN ? wanted : MAX_WINDOWS_PER_COLUMN);
    for (size_t i = 0; i < WINDOW; i++) {
        const double angle = 2 * M_PI * (double)i / WINDOW, mean = 0.35875;
        const double taper =
            mean - 0.48829 * cos(angle) + 0.14128 * cos(2 * angle) - 0.01168 * cos(3 * angle);
        spectrum->taper[i] = (float)(taper / (mean * WINDOW));
        spectrum->reversed[i] = spectrum->reversed[i / 2] / 2 | (i & 1) << (WINDOW_BITS - 1);
        if (i < BINS)
            spectrum->turns[i] = pair_of((float)cos(angle), (float)-sin(angle));
    }
    return spectrum;
}

/* new(columns, frames, whether it has a spectrum) */
static int new_scope(lua_State *L)
{
    static const luaL_Reg methods[] = {
        { "add", add }, { "peaks", peaks }, { "spectrogram", spectrogram }, { NULL, NULL }
    };
    const uint32_t count = check_range(L, 1, 1, MAX_COLUMNS);
    const uint64_t frames = check_range(L, 2, 1, INT64_C(1) << 40);
    const bool analyses = lua_toboolean(L, 3);
    lua_newtable(L);
    define_type(L, "Scope", methods, NULL);
    struct spectrum *spectrum = analyses ? push_spectrum(L, count, frames) : NULL;
    const size_t size = sizeof(struct scope) + count * sizeof(struct column);
    struct scope *scope = new_object(L, "keyon.Scope", size, analyses ? -1 : 0);
    scope->frames = frames;
    scope->count = count;
    scope->spectrum = spectrum;
    return 1;
}

MODULE(scope, { "new", new_scope })
