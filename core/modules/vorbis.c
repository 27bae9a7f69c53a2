/* The Ogg Vorbis encoder. */
#include <math.h>

#include <vorbis/vorbisenc.h>

#include "audio/stream.h"
#include "module.h"

/* About 160 kbit/s in stereo. */
static const float QUALITY = 0.5F;

struct vorbis {
    struct stream stream;
    vorbis_info info;
    vorbis_dsp_state state;
    vorbis_block block;
    ogg_stream_state ogg;
};

static void put_pages(struct vorbis *vorbis, int (*next_page)(ogg_stream_state *, ogg_page *))
{
    for (ogg_page page; next_page(&vorbis->ogg, &page);) {
        stream_put(&vorbis->stream, page.header, page.header_len);
        stream_put(&vorbis->stream, page.body, page.body_len);
    }
}

/* A count of 0 ends the stream. */
static void analyse(struct vorbis *vorbis, size_t count)
{
    vorbis_analysis_wrote(&vorbis->state, (int)count);
    while (vorbis_analysis_blockout(&vorbis->state, &vorbis->block) == 1) {
        vorbis_analysis(&vorbis->block, NULL);
        vorbis_bitrate_addblock(&vorbis->block);
        for (ogg_packet packet; vorbis_bitrate_flushpacket(&vorbis->state, &packet);)
            ogg_stream_packetin(&vorbis->ogg, &packet);
        put_pages(vorbis, ogg_stream_pageout);
    }
}

static void write_vorbis(struct stream *stream, const void *frames, size_t count)
{
    struct vorbis *vorbis = (struct vorbis *)stream;
    union block block;
    const float *samples = stream_floats(stream, frames, count, block.f32);
    float **planes = vorbis_analysis_buffer(&vorbis->state, (int)count);
    const size_t channels = stream->takes.channels;
    for (size_t side = 0; side < channels; side++) {
        for (size_t i = 0; i < count; i++)
            planes[side][i] = samples[i * channels + side];
    }
    analyse(vorbis, count);
}

static void finish(struct stream *stream)
{
    if (!stream->root->failed)
        analyse((struct vorbis *)stream, 0);
}

static void release(struct stream *stream)
{
    struct vorbis *vorbis = (struct vorbis *)stream;
    ogg_stream_clear(&vorbis->ogg);
    vorbis_block_clear(&vorbis->block);
    vorbis_dsp_clear(&vorbis->state);
    vorbis_info_clear(&vorbis->info);
}

/* encode(stream, file, comments, serial number) */
static int encode(lua_State *L)
{
    static const struct stage stage = { write_vorbis, finish, release };
    luaL_checktype(L, 3, LUA_TTABLE);
    const int serial = (int)check_range(L, 4, 0, INT32_MAX);
    struct vorbis *vorbis = stream_branch(L, &stage, sizeof *vorbis);
    const struct layout takes = vorbis->stream.takes;
    stream_open_file(L, &vorbis->stream, 2);
    vorbis_info_init(&vorbis->info);
    if (vorbis_encode_init_vbr(&vorbis->info, takes.channels, lround(takes.rate), QUALITY) != 0) {
        stream_fail(&vorbis->stream, "Vorbis does not take this sample rate");
        return 1;
    }
    vorbis_analysis_init(&vorbis->state, &vorbis->info);
    vorbis_block_init(&vorbis->state, &vorbis->block);
    ogg_stream_init(&vorbis->ogg, serial);

    vorbis_comment comments;
    vorbis_comment_init(&comments);
    const char *text = NULL;
    for (int i = 1; (text = text_at(L, 3, i)); i++)
        vorbis_comment_add(&comments, text);
    ogg_packet headers[3];
    vorbis_analysis_headerout(&vorbis->state, &comments, &headers[0], &headers[1], &headers[2]);
    for (size_t i = 0; i < KEYON_COUNT(headers); i++)
        ogg_stream_packetin(&vorbis->ogg, &headers[i]);
    vorbis_comment_clear(&comments);
    put_pages(vorbis, ogg_stream_flush);
    return 1;
}

MODULE(vorbis, { "encode", encode })
