/* The plain types that cores, plugins and the host share. Needs only libc. */
#ifndef KEYON_BASE_H
#define KEYON_BASE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
#define KEYON_BEGIN_C extern "C" {
#define KEYON_END_C }
#else
#define KEYON_BEGIN_C
#define KEYON_END_C
#endif

/* Marks what a shared library exports; everything else is built hidden. */
#ifdef _WIN32
#define KEYON_EXPORT __declspec(dllexport)
#define KEYON_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define KEYON_EXPORT __attribute__((visibility("default")))
#define KEYON_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

#define KEYON_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Cycles of one device's own clock since its creation or reset. */
typedef uint64_t keyon_time;
#define KEYON_NEVER UINT64_MAX

/* Borrowed bytes. */
typedef struct keyon_bytes {
    const uint8_t *data;
    size_t size;
} keyon_bytes;

/* Data that may be too large to hold in memory. */
typedef struct keyon_file {
    uint64_t size;
    /* Returns the number of bytes copied, which is short at the end or after a read error. */
    size_t (*read)(void *context, uint64_t offset, void *out, size_t size);
    void *context;
} keyon_file;

/* Why something failed: one line that names the cause, with no full stop. */
typedef struct keyon_error {
    char text[512];
} keyon_error;

/* Fills `error`, which may be null, and returns false. */
KEYON_PRINTF(2, 3) static inline bool keyon_fail(keyon_error *error, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->text, sizeof error->text, format, arguments);
        va_end(arguments);
    }
    return false;
}

/* All audio is interleaved stereo, in one of two sample types. */
typedef enum keyon_sample { KEYON_S16, KEYON_F32 } keyon_sample;

typedef struct keyon_frame {
    int16_t left, right;
} keyon_frame;

/* 1.0 stands for 32768. Values may exceed it. */
typedef struct keyon_float_frame {
    float left, right;
} keyon_float_frame;

/* Receives audio as it is made. The frames are valid only during the call, which must not
 * re-enter their maker. */
typedef struct keyon_sink {
    void (*write)(void *context, const void *frames, size_t count);
    void *context;
} keyon_sink;

enum { KEYON_EVENT_VALUES = 4 };

typedef struct keyon_event {
    keyon_time time;
    uint32_t kind; /* index into the maker's list of kinds */
    int32_t unit;  /* the voice or channel, or -1 for the whole device */
    int64_t values[KEYON_EVENT_VALUES];
} keyon_event;

/* Receives events. Those of one unit come in order of time; units may interleave freely within
 * one render call. The callback must not re-enter their maker. */
typedef struct keyon_listener {
    void (*event)(void *context, const keyon_event *event);
    void *context;
} keyon_listener;

#endif
