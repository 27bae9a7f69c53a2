#include "model.h"

#include <string.h>

#include "core/chip.h" /* only for the two tables */
#include "support/clamp.h"

#define REG(offset) (m->registers[(offset) / 2])
#define SIGNED(offset) ((int16_t)REG(offset))
#define CONTROL(bit) (REG(0x1aa) >> (bit)&1)
#define BIT(offset, voice) (REG((offset) + (voice) / 16 * 2) >> (voice) % 16 & 1)

enum { ATTACK, DECAY, SUSTAIN, RELEASE };

static void touch(struct model *m, int a)
{
    if (CONTROL(6) && (a & 0x3ffff) == 4 * REG(0x1a4)) {
        m->edges += !m->irq;
        m->irq = 1;
    }
}

static void store(struct model *m, int a, int x)
{
    touch(m, a);
    m->ram[a] = (uint16_t)x;
}

static uint16_t *transfer(struct model *m)
{
    uint16_t *word = &m->ram[m->xfer];
    touch(m, m->xfer);
    m->xfer = (m->xfer + 1) & 0x3ffff;
    touch(m, m->xfer);
    return word;
}

static int *level_at(struct model *m, unsigned offset)
{
    if (offset < 0x180 && offset % 16 == 0xc)
        return &m->voices[offset / 16].env;
    if (offset == 0x1b8 || offset == 0x1ba)
        return &m->main[offset / 2 % 2].cur;
    if (offset >= 0x200 && offset < 0x260)
        return &m->voices[(offset - 0x200) / 4].volume[offset / 2 % 2].cur;
    return NULL;
}

void model_write(struct model *m, unsigned offset, uint16_t value)
{
    if (offset >= 0x280)
        return;
    REG(offset) = value;
    uint32_t *const pairs[] = { &m->kon, &m->koff, NULL, NULL, NULL, &m->endx };
    uint32_t *pair = offset >= 0x188 && offset < 0x1a0 ? pairs[(offset - 0x188) / 4] : NULL;
    if (pair)
        *pair = offset & 2 ? (*pair & 0xffff) | (uint32_t)value << 16 : (*pair & ~0xffffU) | value;
    if (level_at(m, offset))
        *level_at(m, offset) = (int16_t)value;
    if (offset < 0x180 && offset % 16 == 0xe) {
        m->voices[offset / 16].loop = 4 * value;
        m->voices[offset / 16].lock = 1;
    }
    if (offset == 0x1a2)
        m->rcur = 4 * value;
    if (offset == 0x1a6)
        m->xfer = 4 * value;
    if (offset == 0x1a8)
        *transfer(m) = value;
    if (offset == 0x1aa && !CONTROL(6))
        m->irq = 0;
    if (offset == 0x1a4 || offset == 0x1a6 || offset == 0x1aa)
        touch(m, m->xfer);
}

uint16_t model_read(struct model *m, unsigned offset)
{
    if (level_at(m, offset))
        return (uint16_t)*level_at(m, offset);
    if (offset < 0x180 && offset % 16 == 0xe)
        return (uint16_t)(m->voices[offset / 16].loop / 4);
    if (offset == 0x19c || offset == 0x19e)
        return (uint16_t)(m->endx >> (offset & 2) * 8);
    if (offset == 0x1a8)
        return *transfer(m);
    if (offset == 0x1bc)
        return 0;
    return offset < 0x280 ? REG(offset) : 0xffff;
}

/* ---- Envelopes, sweeps and noise ---- */

/* Advances `div`. Returns whether a step is due, and the step. */
static bool slope(int *div, int *step, int rate, bool exponential, bool falling, bool negative,
                  int level, int frozen)
{
    const int k = rate >> 2;
    int tick = 0x8000 >> (k > 11 ? k - 11 : 0);
    *step = (negative ? (rate & 3) - 8 : 7 - (rate & 3)) * (1 << (k < 11 ? 11 - k : 0));
    if (exponential && falling)
        *step = *step * level >> 15;
    if (exponential && !falling && (level & 0x7fff) >= 0x6000) {
        *step >>= k < 10 ? 2 : k == 10;
        tick >>= k > 10 ? 2 : k == 10;
    }
    *div += tick == 0 && rate != frozen ? 1 : tick;
    if (*div < 0x8000)
        return false;
    *div = 0;
    return true;
}

void model_step_envelope(struct model_voice *v, int adsr1, int adsr2)
{
    if (v->phase == ATTACK && v->env == 0x7fff)
        v->phase = DECAY;
    const int rates[] = { adsr1 >> 8 & 127, 4 * (adsr1 >> 4 & 15), adsr2 >> 6 & 127,
                          4 * (adsr2 & 31) };
    const bool exponential[] = { adsr1 >> 15, true, adsr2 >> 15, adsr2 >> 5 & 1 };
    const bool falling = (bool[]){ false, true, adsr2 >> 14 & 1, true }[v->phase];
    int step;
    if (!slope(&v->div, &step, rates[v->phase], exponential[v->phase], falling, falling, v->env,
               v->phase % 2 ? 0x7c : 0x7f))
        return;
    v->env = v->phase == ATTACK ? saturate16(v->env + step) : (int16_t)(v->env + step);
    if (v->phase != ATTACK && v->env < 0)
        v->env = falling ? 0 : 0x7fff;
    if (v->phase == DECAY && v->env < ((adsr1 & 15) + 1) * 0x800)
        v->phase = SUSTAIN;
}

static void step_volume(struct model_volume *v, int control)
{
    const bool exponential = control >> 14 & 1, falling = control >> 13 & 1;
    const bool inverted = control >> 12 & 1, decays = falling && exponential;
    int step;
    if (!(control >> 15))
        v->cur = (int16_t)(control << 1);
    else if (falling && !(inverted && exponential) && (inverted ? v->cur >= 0 : v->cur <= 0))
        v->cur = 0;
    else if (slope(&v->div, &step, control & 127, exponential, falling,
                   decays || falling != inverted, inverted && !decays ? ~v->cur : v->cur, 0x7f))
        v->cur = falling ? (int16_t)(v->cur + step) : saturate16(v->cur + step);
}

static void step_noise(struct model *m)
{
    const int k = REG(0x1aa) >> 10 & 15, x = m->lfsr;
    m->ndiv += k == 15 ? 0x8000 : 2 << k;
    if (m->ndiv < 0x8000)
        return;
    m->ndiv = 0;
    m->nacc += k == 15 ? 8 : 4 + (REG(0x1aa) >> 8 & 3);
    if (m->nacc < 8)
        return;
    m->nacc -= 8;
    m->lfsr = (x << 1 | ((1 ^ x >> 15 ^ x >> 12 ^ x >> 11 ^ x >> 10) & 1)) & 0xffff;
}

/* ---- Voices ---- */

static void emit(struct model *m, int voice, keyon_event event)
{
    event.time = m->frame * 768;
    event.unit = voice;
    if (m->listener.event)
        m->listener.event(m->listener.context, &event);
}

static void stop(struct model *m, int voice, keyon_spu_stop why)
{
    struct model_voice *v = &m->voices[voice];
    v->phase = RELEASE;
    v->env = 0;
    if (v->sounding)
        emit(m, voice, (keyon_event){ .kind = KEYON_SPU_STOP, .values = { why } });
    v->sounding = false;
}

static void decode_nibble(const struct model *m, struct model_voice *v, int n)
{
    const int shift = v->header & 15, filter = v->header >> 4 & 15;
    const int k1 = (int[16]){ 0, 60, 115, 98, 122 }[filter];
    const int k2 = (int[16]){ 0, 0, -52, -55, -60 }[filter];
    const int r = shift <= 12 ? n * 4096 >> shift : -128 * (n < 0);
    const int p = m->mednafen ? (v->h1 * k1 >> 6) + (v->h2 * k2 >> 6)
                              : ((v->h1 * k1 >> 5) + (v->h2 * k2 >> 5)) >> 1;
    v->h2 = v->h1;
    v->queue[v->queued++] = v->h1 = saturate16(r + p);
}

static void fetch(struct model *m, int voice)
{
    struct model_voice *v = &m->voices[voice];
    const bool cuts = (v->header & 0x300) == 0x100 && !BIT(0x194, voice);
    if (!m->mednafen && v->queued == 11 && v->addr % 8 == 0 && cuts)
        stop(m, voice, KEYON_SPU_SAMPLE_ENDED);
    if (v->queued >= 11) {
        touch(m, v->addr - 1);
        touch(m, (v->addr - 1) & ~7);
        return;
    }
    if (v->addr % 8 == 0 && (v->header & 0x100)) {
        v->addr = v->loop & ~7;
        m->endx |= 1U << voice;
        if (cuts)
            stop(m, voice, KEYON_SPU_SAMPLE_ENDED);
        if (v->sounding)
            emit(m, voice, (keyon_event){ .kind = KEYON_SPU_LOOP_END, .values = { 2 * v->addr } });
    }
    touch(m, v->addr);
    touch(m, v->addr & ~7);
    if (v->addr % 8 == 0) {
        v->header = m->ram[v->addr];
        if ((v->header & 0x400) && !v->lock)
            v->loop = v->addr;
        v->addr++;
    }
    for (int i = 0; i < 4; i++)
        decode_nibble(m, v, ((m->ram[v->addr] >> 4 * i & 15) ^ 8) - 8);
    v->addr = (v->addr + 1) & 0x3ffff;
}

static int interpolate(const struct model *m, const struct model_voice *v)
{
    static int16_t weights[256][4];
    if (weights[0][0] == 0)
        spu_fill_gauss(weights);
    int sum = 0;
    for (int i = 0; i < 4; i++)
        sum += v->queue[i] * weights[v->frac >> 4][i] >> (m->mednafen ? 0 : 14);
    return sum >> (m->mednafen ? 15 : 1);
}

static void advance(struct model *m, int voice)
{
    struct model_voice *v = &m->voices[voice];
    if (v->hold)
        v->hold = 0;
    else
        model_step_envelope(v, REG(16 * voice + 8), REG(16 * voice + 10));
    int step = REG(16 * voice + 4);
    if (voice > 0 && BIT(0x190, voice))
        step += (int16_t)step * v[-1].out >> 15;
    for (v->frac += step < 0x3fff ? step : 0x3fff; v->frac > 0xfff; v->frac -= 0x1000)
        memmove(v->queue, v->queue + 1, (size_t)--v->queued * sizeof(int));
}

static void take_keys(struct model *m, int voice)
{
    struct model_voice *v = &m->voices[voice];
    if ((m->koff >> voice & 1) && v->phase != RELEASE && v->wait < 3) {
        v->phase = RELEASE;
        v->div = 0;
        emit(m, voice, (keyon_event){ .kind = KEYON_SPU_KEY_OFF, .values = { v->env } });
    }
    if (v->phase == RELEASE && v->env == 0)
        stop(m, voice, KEYON_SPU_RELEASED);
    if (m->kon >> voice & 1) {
        v->phase = ATTACK;
        v->env = v->div = v->frac = v->lock = v->queued = 0;
        v->wait = 4;
        v->header &= 0xff;
        m->endx &= ~(1U << voice);
        v->addr = 4 * REG(16 * voice + 6) & ~7;
        v->hold = !m->mednafen;
        if (m->mednafen)
            v->h1 = v->h2 = 0;
        v->sounding = true;
        const uint16_t *own = &REG(16 * voice);
        emit(m, voice,
             (keyon_event){ .kind = KEYON_SPU_KEY_ON,
                            .values = { 2 * v->addr, own[2], own[0], own[1] } });
    }
    if (!CONTROL(15))
        stop(m, voice, KEYON_SPU_DISABLED);
}

static void run_voice(struct model *m, int voice, int dry[2], int send[2])
{
    struct model_voice *v = &m->voices[voice];
    if (v->wait > 0)
        v->lock = 0;
    fetch(m, voice);
    v->out = (BIT(0x194, voice) ? (int16_t)m->lfsr : interpolate(m, v)) * v->env >> 15;
    if (voice == 1 || voice == 3)
        store(m, (voice == 1 ? 0x400 : 0x600) + m->cap, v->out);
    for (int c = 0; c < 2; c++) {
        const int y = v->out * v->volume[c].cur >> 15;
        dry[c] += y;
        send[c] += BIT(0x198, voice) ? y : 0;
        step_volume(&v->volume[c], REG(16 * voice + 2 * c));
    }
    if (v->wait > 0)
        v->wait--;
    else
        advance(m, voice);
    take_keys(m, voice);
}

/* ---- Reverb ---- */

static int ring(const struct model *m, int offset)
{
    const int a = m->rcur + (offset & 0x3ffff);
    return a >= 0x40000 ? (a + 4 * REG(0x1a2)) & 0x3ffff : a;
}

static int rd(struct model *m, int offset)
{
    touch(m, ring(m, offset));
    return (int16_t)m->ram[ring(m, offset)];
}

static void wr(struct model *m, int offset, int x)
{
    if (CONTROL(7))
        store(m, ring(m, offset), x);
}

static int times(int a, int b)
{
    return (int)((int64_t)a * b >> 14);
}

static int reflect(struct model *m, int x, int source, int destination)
{
    const int alpha = SIGNED(0x1c4);
    const int t = saturate16((times(rd(m, 4 * source), SIGNED(0x1ce)) + x) >> 1);
    const int p = rd(m, 4 * destination - 1);
    const int keep = alpha == -32768 ? -4 * p * (p != -32768) : times(p, 32768 - alpha);
    return saturate16((times(t, alpha) + keep) >> 1);
}

static int step_reverb(struct model *m, int c)
{
    int sum = 16384 * m->in[c][19];
    for (int k = 0; k < 20; k++)
        sum += half_band[k] * m->in[c][2 * k];
    const int x = times(saturate16(sum >> 15), SIGNED(0x1fc + 2 * c));
    const int same = REG(0x1d4 + 2 * c), diff = REG(0x1e4 + 2 * c);
    const int s = reflect(m, x, REG(0x1e0 + 2 * c), same),
              d = reflect(m, x, REG(0x1f2 - 2 * c), diff);
    wr(m, 4 * same, s);
    wr(m, 4 * diff, d);
    int comb = 0;
    for (int i = 0; i < 4; i++)
        comb +=
            times(rd(m, 4 * REG(0x1d8 + i % 2 * 4 + i / 2 * 16 + 2 * c)), SIGNED(0x1c6 + 2 * i));
    const int apf1 = REG(0x1f4 + 2 * c), apf2 = REG(0x1f8 + 2 * c);
    const int a1 = SIGNED(0x1d0), a2 = SIGNED(0x1d2);
    const int u = rd(m, 4 * (apf1 - REG(0x1c0))), w = rd(m, 4 * (apf2 - REG(0x1c2)));
    const int a = saturate16((comb + times(u, saturate16(-a1))) >> 1);
    const int b = saturate16(u + ((times(a, a1) + times(w, saturate16(-a2))) >> 1));
    wr(m, 4 * apf1, a);
    wr(m, 4 * apf2, b);
    memmove(m->res[c] + 1, m->res[c], 19 * sizeof(int));
    m->res[c][0] = saturate16(w + (b * a2 >> 15));
    sum = 0;
    for (int k = 0; k < 20; k++)
        sum += half_band[k] * m->res[c][k];
    return saturate16(sum >> 14);
}

keyon_frame model_frame(struct model *m, keyon_frame cd)
{
    REG(0x1ae) = (REG(0x1aa) & 0x3f) | m->irq << 6 | (REG(0x1ac) == 4 && m->cap >= 256) << 11;
    int dry[2] = { 0 }, send[2] = { 0 };
    for (int voice = 0; voice < 24; voice++)
        run_voice(m, voice, dry, send);
    m->kon = m->koff = 0;
    store(m, m->cap, cd.left);
    store(m, 0x200 + m->cap, cd.right);
    m->cap = (m->cap + 1) % 512;
    step_noise(m);
    int16_t out[2];
    for (int c = 0; c < 2; c++) {
        const int y = (c ? cd.right : cd.left) * SIGNED(0x1b0 + 2 * c) >> 15;
        dry[c] = dry[c] * CONTROL(14) + y * CONTROL(0);
        send[c] = send[c] * CONTROL(14) + y * CONTROL(0) * CONTROL(2);
        memmove(m->in[c] + 1, m->in[c], 38 * sizeof(int));
        m->in[c][0] = saturate16(send[c]);
        const int wet = m->odd ? step_reverb(m, c) : m->res[c][9];
        const int sum = saturate16(dry[c] + (wet * SIGNED(0x184 + 2 * c) >> 15));
        out[c] = saturate16(sum * m->main[c].cur >> 15);
        step_volume(&m->main[c], REG(0x180 + 2 * c));
    }
    if (m->odd && ++m->rcur == 0x40000)
        m->rcur = 4 * REG(0x1a2);
    m->odd ^= 1;
    m->frame++;
    return (keyon_frame){ out[0], out[1] };
}
