/* Finds the body of a bank from its header's table of sample sizes: a body is ADPCM whose end
 * flags fall where the table says that samples end. */
#ifndef KEYON_MEDIA_BODIES_H
#define KEYON_MEDIA_BODIES_H

#include "keyon/libsnd.h"
#include "view.h"

struct bank {
    uint64_t header_at, body_at; /* in the view */
    uint32_t header_size;
    uint32_t fit; /* of the body at body_at; 0 while there is none */
    uint32_t parts;
    uint32_t part_at[257]; /* the table's samples that are not empty, and the body's end */
};

struct bank bank_from_header(const keyon_vab *vab, uint64_t header_at);

/* How well the data at `at` fits as the bank's body: 0 for not at all, and higher for better. */
uint32_t body_fit(const struct view *view, const struct bank *bank, uint64_t at);

/* A weaker test, for a body that is known by other means: most samples start as ADPCM. */
bool body_is_adpcm(const struct view *view, const struct bank *bank, uint64_t at);

/* Gives each bank the body in the view that fits best, and of equals the nearest. */
bool find_bodies(const struct view *view, struct bank *banks, size_t count, keyon_error *error);

#endif
