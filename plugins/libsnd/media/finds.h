/* A find is the table that tells a script of one score, bank, sample or stream. */
#ifndef KEYON_MEDIA_FINDS_H
#define KEYON_MEDIA_FINDS_H

#include "keyon/libsnd.h"
#include "keyon/plugin.h"
#include "vag.h"

/* Opens a find. The caller adds its fields and closes it. */
void find_open(keyon_reply *reply, const char *kind, uint64_t at);

/* A track that cannot be read has only an error. */
void find_score(keyon_reply *reply, const keyon_score *score);
void find_bank(keyon_reply *reply, const keyon_vab *vab);
void find_sample(keyon_reply *reply, const struct sample *sample, const char *name);

#endif
