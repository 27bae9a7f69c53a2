#include "text.h"

#include <ctype.h>
#include <string.h>

static const char *const variant_names[] = { "auto", "sdk", "pokemon", "mono", "bios" };

static bool is_gap(uint8_t byte)
{
    return byte <= ' ' || byte == ',';
}

keyon_bytes m4a_next_word(keyon_bytes *text)
{
    size_t start = 0;
    while (start < text->size && is_gap(text->data[start]))
        start++;
    size_t end = start;
    while (end < text->size && !is_gap(text->data[end]))
        end++;
    const keyon_bytes word = { text->data + start, end - start };
    *text = (keyon_bytes){ text->data + end, text->size - end };
    return word;
}

bool m4a_is_word(keyon_bytes word, const char *name)
{
    return word.size == strlen(name) && memcmp(word.data, name, word.size) == 0;
}

bool m4a_parse_number(keyon_bytes word, unsigned base, uint32_t *value)
{
    if (word.size > 2 && word.data[0] == '0' && tolower(word.data[1]) == 'x') {
        word = (keyon_bytes){ word.data + 2, word.size - 2 };
        base = 16;
    }
    uint64_t number = 0;
    for (size_t i = 0; i < word.size; i++) {
        const int letter = tolower(word.data[i]);
        if (!(base == 16 ? isxdigit(letter) : isdigit(letter)))
            return false;
        number = number * base + (unsigned)(isdigit(letter) ? letter - '0' : letter - 'a' + 10);
        if (number > UINT32_MAX)
            return false;
    }
    *value = (uint32_t)number;
    return word.size > 0;
}

gba_m4a_variant m4a_parse_variant(keyon_bytes word)
{
    for (size_t i = 0; i < KEYON_COUNT(variant_names); i++) {
        if (m4a_is_word(word, variant_names[i]))
            return (gba_m4a_variant)i;
    }
    return GBA_M4A_UNKNOWN;
}

const char *m4a_variant_name(gba_m4a_variant variant)
{
    return variant_names[variant];
}

bool m4a_parse_players(keyon_bytes text, gba_m4a_layout *layout)
{
    layout->player_count = 0;
    for (keyon_bytes word; (word = m4a_next_word(&text)).size;) {
        uint32_t tracks;
        if (word.size < 3 || word.data[word.size - 2] != ':' ||
            layout->player_count == GBA_M4A_MAX_PLAYERS)
            return false;
        const unsigned guard = word.data[word.size - 1] - (unsigned)'0';
        word.size -= 2;
        if (!m4a_parse_number(word, 10, &tracks) || tracks > GBA_M4A_MAX_TRACKS || guard > 1)
            return false;
        layout->players[layout->player_count++] = (gba_m4a_player){ (uint8_t)tracks, guard };
    }
    return layout->player_count > 0;
}
