/* The FLAC encoder. It uses libFLAC itself, because libsndfile cannot write loop or gain tags. */
#include <errno.h>
#include <math.h>

#include <FLAC/metadata.h>
#include <FLAC/stream_encoder.h>

#include "audio/stream.h"
#include "module.h"

/* Level 4 takes about a quarter less time than the usual 5, for under 1% more bytes.
 * The padding leaves room for tags that are added later. */
enum { COMPRESSION_LEVEL = 4, PADDING_BYTES = 1024 };

struct flac {
    struct stream stream;
    FLAC__StreamEncoder *encoder;
    FLAC__StreamMetadata *metadata[2];
    unsigned bits;
};

static FLAC__StreamEncoderWriteStatus put(const FLAC__StreamEncoder *encoder,
                                          const FLAC__byte *bytes, size_t size, uint32_t samples,
                                          uint32_t frame, void *stream)
{
    (void)encoder, (void)samples, (void)frame;
    return stream_put(stream, bytes, size) ? FLAC__STREAM_ENCODER_WRITE_STATUS_OK
                                           : FLAC__STREAM_ENCODER_WRITE_STATUS_FATAL_ERROR;
}

static FLAC__StreamEncoderSeekStatus seek(const FLAC__StreamEncoder *encoder, FLAC__uint64 offset,
                                          void *context)
{
    (void)encoder;
    struct stream *stream = context;
    if (fseeko(stream->file, (off_t)offset, SEEK_SET) == 0)
        return FLAC__STREAM_ENCODER_SEEK_STATUS_OK;
    stream_fail(stream, strerror(errno));
    return FLAC__STREAM_ENCODER_SEEK_STATUS_ERROR;
}

static FLAC__StreamEncoderTellStatus tell(const FLAC__StreamEncoder *encoder, FLAC__uint64 *offset,
                                          void *stream)
{
    (void)encoder;
    *offset = ftello(((struct stream *)stream)->file);
    return FLAC__STREAM_ENCODER_TELL_STATUS_OK;
}

static void check(struct flac *flac, bool done)
{
    if (!done)
        stream_fail(&flac->stream, FLAC__stream_encoder_get_resolved_state_string(flac->encoder));
}

static void write_flac(struct stream *stream, const void *frames, size_t count)
{
    struct flac *flac = (struct flac *)stream;
    int32_t samples[BLOCK_SAMPLES];
    stream_integers(stream, frames, count, flac->bits, samples);
    check(flac, FLAC__stream_encoder_process_interleaved(flac->encoder, samples, count));
}

static void finish(struct stream *stream)
{
    struct flac *flac = (struct flac *)stream;
    check(flac, FLAC__stream_encoder_finish(flac->encoder));
}

static void release(struct stream *stream)
{
    struct flac *flac = (struct flac *)stream;
    FLAC__stream_encoder_delete(flac->encoder);
    FLAC__metadata_object_delete(flac->metadata[0]);
    FLAC__metadata_object_delete(flac->metadata[1]);
}

static bool add_comments(lua_State *L, int list, FLAC__StreamMetadata *block)
{
    bool added = true;
    const char *text = NULL;
    for (int i = 1; added && (text = text_at(L, list, i)); i++) {
        const FLAC__StreamMetadata_VorbisComment_Entry entry = { strlen(text), (FLAC__byte *)text };
        added = FLAC__metadata_object_vorbiscomment_append_comment(block, entry, true);
    }
    return added;
}

/* encode(stream, file, comments, bits, seekable, frames if known) */
static int encode(lua_State *L)
{
    static const struct stage stage = { write_flac, finish, release };
    luaL_checktype(L, 3, LUA_TTABLE);
    const unsigned bits = check_range(L, 4, 16, 24);
    const bool seekable = lua_toboolean(L, 5);
    const uint64_t frames = luaL_optinteger(L, 6, 0);
    struct flac *flac = stream_branch(L, &stage, sizeof *flac);
    FLAC__StreamEncoder *encoder = flac->encoder = must_have(FLAC__stream_encoder_new());
    flac->metadata[0] = must_have(FLAC__metadata_object_new(FLAC__METADATA_TYPE_VORBIS_COMMENT));
    flac->metadata[1] = must_have(FLAC__metadata_object_new(FLAC__METADATA_TYPE_PADDING));
    flac->metadata[1]->length = PADDING_BYTES;
    flac->bits = bits;
    stream_open_file(L, &flac->stream, 2);
    if (!add_comments(L, 3, flac->metadata[0]))
        stream_fail(&flac->stream, "FLAC cannot hold one of its tags");
    if (flac->stream.root->failed)
        return 1;

    const uint32_t rate = lround(flac->stream.takes.rate);
    FLAC__stream_encoder_set_compression_level(encoder, COMPRESSION_LEVEL);
    FLAC__stream_encoder_set_channels(encoder, flac->stream.takes.channels);
    FLAC__stream_encoder_set_bits_per_sample(encoder, bits);
    FLAC__stream_encoder_set_sample_rate(encoder, rate);
    FLAC__stream_encoder_set_streamable_subset(encoder, FLAC__format_sample_rate_is_subset(rate));
    FLAC__stream_encoder_set_total_samples_estimate(encoder, frames);
    FLAC__stream_encoder_set_metadata(encoder, flac->metadata, 2);
    const FLAC__StreamEncoderInitStatus status = FLAC__stream_encoder_init_stream(
        encoder, put, seekable ? seek : NULL, seekable ? tell : NULL, NULL, flac);
    if (status != FLAC__STREAM_ENCODER_INIT_STATUS_OK)
        stream_fail(&flac->stream, FLAC__StreamEncoderInitStatusString[status]);
    return 1;
}

/* add_tags(path, comments), in the padding of a file that `encode` made. */
static int add_tags(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    FLAC__Metadata_Chain *chain = must_have(FLAC__metadata_chain_new());
    FLAC__Metadata_Iterator *iterator = must_have(FLAC__metadata_iterator_new());
    bool done = FLAC__metadata_chain_read(chain, path);
    if (done) {
        FLAC__metadata_iterator_init(iterator, chain);
        done = FLAC__metadata_iterator_next(iterator) &&
               add_comments(L, 2, FLAC__metadata_iterator_get_block(iterator)) &&
               FLAC__metadata_chain_write(chain, true, false);
    }
    const char *reason = FLAC__Metadata_ChainStatusString[FLAC__metadata_chain_status(chain)];
    FLAC__metadata_iterator_delete(iterator);
    FLAC__metadata_chain_delete(chain);
    lua_pushboolean(L, done);
    return done ? 1 : push_failure(L, reason);
}

MODULE(flac, { "encode", encode }, { "add_tags", add_tags })
