/* A picture of palette indices, and its PNG form. */
#include <png.h>

#include "module.h"

enum { MAX_SIDE = 1 << 14, COLOURS = 256 };

struct picture {
    int32_t width, height;
    uint8_t pixels[];
};

static struct picture *check_picture(lua_State *L)
{
    return luaL_checkudata(L, 1, "keyon.Picture");
}

static int32_t check_coordinate(lua_State *L, int index)
{
    return (int32_t)check_range(L, index, -MAX_SIDE, 4 * MAX_SIDE);
}

static int32_t within(int32_t value, int32_t limit)
{
    return value < 0 ? 0 : value < limit ? value : limit;
}

/* picture:fill(x, y, width, height, colour) leaves out what is beyond the edges. */
static int fill(lua_State *L)
{
    struct picture *picture = check_picture(L);
    const int32_t x = check_coordinate(L, 2), y = check_coordinate(L, 3);
    const int32_t left = within(x, picture->width);
    const int32_t right = within(x + check_coordinate(L, 4), picture->width);
    const int32_t bottom = within(y + check_coordinate(L, 5), picture->height);
    const int colour = (int)check_range(L, 6, 0, COLOURS - 1);
    for (int32_t row = within(y, picture->height); row < bottom && left < right; row++)
        memset(picture->pixels + row * picture->width + left, colour, right - left);
    return 0;
}

/* picture:paste(x, y, width, pixels) */
static int paste(lua_State *L)
{
    struct picture *picture = check_picture(L);
    const size_t x = check_range(L, 2, 0, picture->width - 1);
    const size_t width = check_range(L, 4, 1, picture->width - (lua_Integer)x);
    const keyon_bytes pixels = check_bytes(L, 5);
    const size_t rows = pixels.size / width;
    const size_t y = check_range(L, 3, 0, picture->height - (lua_Integer)rows);
    for (size_t row = 0; row < rows; row++)
        memcpy(picture->pixels + (y + row) * picture->width + x, pixels.data + row * width, width);
    return 0;
}

/* picture:png(palette), which has three bytes for each of the 256 colours. */
static int png(lua_State *L)
{
    const struct picture *picture = check_picture(L);
    const keyon_bytes palette = check_bytes(L, 2);
    luaL_argcheck(L, palette.size == (size_t)3 * COLOURS, 2, "256 colours expected");
    png_image image = {
        .version = PNG_IMAGE_VERSION,
        .width = picture->width,
        .height = picture->height,
        .format = PNG_FORMAT_RGB_COLORMAP,
        .colormap_entries = COLOURS,
    };
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    luaL_Buffer buffer;
    char *out = luaL_buffinitsize(L, &buffer, size);
    if (!png_image_write_to_memory(&image, out, &size, false, picture->pixels, 0, palette.data))
        return luaL_error(L, "%s", image.message);
    luaL_pushresultsize(&buffer, size);
    return 1;
}

/* new(width, height) starts as colour 0. */
static int new_picture(lua_State *L)
{
    static const luaL_Reg methods[] = {
        { "fill", fill }, { "paste", paste }, { "png", png }, { NULL, NULL }
    };
    const int32_t width = check_range(L, 1, 1, MAX_SIDE), height = check_range(L, 2, 1, MAX_SIDE);
    lua_newtable(L);
    define_type(L, "Picture", methods, NULL);
    struct picture *picture =
        new_object(L, "keyon.Picture", sizeof *picture + (size_t)width * height, 0);
    picture->width = width;
    picture->height = height;
    return 1;
}

MODULE(picture, { "new", new_picture })
