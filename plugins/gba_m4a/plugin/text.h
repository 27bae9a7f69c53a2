/* The driver's set-up as text, which options and `.cases` files share. */
#ifndef GBA_M4A_TEXT_H
#define GBA_M4A_TEXT_H

#include "keyon/gba_m4a.h"

/* Takes the next word, which blanks or commas end, off the front of `text`. Empty at its end. */
keyon_bytes m4a_next_word(keyon_bytes *text);
bool m4a_is_word(keyon_bytes word, const char *name);

/* `base` is 10 or 16. In either, a leading 0x means 16. */
bool m4a_parse_number(keyon_bytes word, unsigned base, uint32_t *value);

/* GBA_M4A_UNKNOWN for a name that is none of them. */
gba_m4a_variant m4a_parse_variant(keyon_bytes word);
const char *m4a_variant_name(gba_m4a_variant variant);

/* Reads a list of TRACKS:GUARD. */
bool m4a_parse_players(keyon_bytes text, gba_m4a_layout *layout);

#endif
