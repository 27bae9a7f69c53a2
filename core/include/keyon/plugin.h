/* The one interface between the keyon host and its plugins.
 *
 * A plugin is a shared library that exports `keyon_entry`. It offers device classes. A class has
 * a small base table; all else is an extension, found by a versioned name.
 *
 * Time      A device counts cycles of its own clock from 0. Before the host calls into a device
 *           at time T, it has rendered every frame that ends at or before T, and has called
 *           keyon_timer.advance(T). A chip that works in whole frames can so ignore time.
 * Threads   A device is used by one thread at a time. Devices share nothing that they change.
 * Memory    Tables and their strings live as long as the library. Any other pointer is borrowed
 *           for the length of the call, unless its comment says otherwise.
 * Lists     A list ends with an entry whose name is null. A null list is an empty one.
 * Nulls     Any `doc` may be null. A function may be null only where its comment says so.
 */
#ifndef KEYON_PLUGIN_H
#define KEYON_PLUGIN_H

#include "base.h"

KEYON_BEGIN_C

/* Changes when anything outside an extension does. The host refuses any other value. */
#define KEYON_ABI 1

/* The most frames that one render call asks for. */
enum { KEYON_MAX_FRAMES = 4096 };

/* A plugin casts this to and from its own state. */
typedef struct keyon_device keyon_device;

/* `frames` frames take `cycles` cycles of a `clock_hz` clock: 1 in 768 at 33868800 Hz is 44.1 kHz.
 * A driver that only steers another device gives just `clock_hz`. */
typedef struct keyon_format {
    uint32_t clock_hz;
    uint32_t cycles;
    uint32_t frames;
    keyon_sample sample;
} keyon_format;

/* ---- What the host offers a device ---- */

/* One extension of another device. Call the table's functions with `device`. The host brings
 * that device up to the present first, and may record the call. */
typedef struct keyon_link {
    keyon_device *device;
    const void *table; /* null if the other device lacks the extension */
} keyon_link;

/* Valid until the device is destroyed. */
typedef struct keyon_host keyon_host;
struct keyon_host {
    /* `interface_name` must be among the class's needs. The link stays valid for this device's
     * life. Use it from create, reset, a method or keyon_timer.advance; never from render. */
    keyon_link (*link)(const keyon_host *host, const char *interface_name, const char *extension);

    /* Guest memory, or null unless the whole range is mapped. The pointer is valid until the
     * device returns to the host. */
    uint8_t *(*guest)(const keyon_host *host, uint32_t address, uint32_t size);

    /* Tells the user of odd but playable data. Repeats of one text are dropped. */
    void (*warn)(const keyon_host *host, const char *text);

    /* Makes a thread that this device parked ready; see keyon_waiting. */
    void (*wake)(const keyon_host *host, uint32_t thread);

    /* Allows or forbids thread switches, and returns whether they were allowed before. */
    bool (*set_dispatch)(const keyon_host *host, bool enabled);
};

/* ---- Methods ---- */

typedef enum keyon_type {
    KEYON_INT,        /* .integer; any 64-bit value */
    KEYON_WORD,       /* .integer; a guest's 32-bit value, given signed or unsigned */
    KEYON_NUMBER,     /* .number */
    KEYON_BOOL,       /* .integer; 0 or 1 */
    KEYON_BYTES,      /* .bytes; a zero byte follows them, so they serve as text too */
    KEYON_KEPT_BYTES, /* .bytes, which the host keeps unchanged until the device is destroyed */
    KEYON_FILE,       /* .file; a script gives an open file or a string */
    KEYON_KEPT_FILE,  /* .file, which the host keeps until the device is destroyed */
    KEYON_ADDRESS,    /* .integer; a script gives a guest buffer, an address, or nil for 0 */
} keyon_type;

typedef struct keyon_parameter {
    const char *name;
    keyon_type type;
    bool optional;
} keyon_parameter;

/* All zero for an optional argument that was left out. */
typedef struct keyon_argument {
    bool given;
    int64_t integer;
    double number;
    keyon_bytes bytes;
    keyon_file file;
} keyon_argument;

/* Builds a call's results. Outside any table, each value is one more result and `key` is null.
 * Between open and close, a value goes under `key`, or with a null key at the end of the list. */
typedef struct keyon_reply keyon_reply;
struct keyon_reply {
    void (*integer)(keyon_reply *reply, const char *key, int64_t value);
    void (*number)(keyon_reply *reply, const char *key, double value);
    void (*boolean)(keyon_reply *reply, const char *key, bool value);
    void (*bytes)(keyon_reply *reply, const char *key, const void *data, size_t size);
    void (*open)(keyon_reply *reply, const char *key);
    void (*close)(keyon_reply *reply);
};

typedef enum keyon_outcome {
    KEYON_DONE,
    KEYON_WAIT,     /* park the thread; see keyon_waiting */
    KEYON_MISUSE,   /* the script's fault: raises `error` at the caller's line */
    KEYON_BAD_DATA, /* a file's fault: the script gets nil and `error` */
} keyon_outcome;

typedef enum keyon_context {
    KEYON_OUTSIDE,      /* the script itself, in no guest thread; a wait is an error */
    KEYON_IN_THREAD,    /* the only context that can wait */
    KEYON_NO_DISPATCH,  /* dispatch or interrupts are disabled */
    KEYON_IN_INTERRUPT, /* an interrupt handler */
} keyon_context;

enum { KEYON_MAX_ARGUMENTS = 10, KEYON_CONTINUATION_WORDS = 12 };

/* The rest of a call that waits: plain data, with no pointers, so that it can be saved. */
typedef struct keyon_continuation {
    uint32_t words[KEYON_CONTINUATION_WORDS];
} keyon_continuation;

typedef struct keyon_call {
    /* Set by the host. Arguments are already checked against the parameters' types. */
    const keyon_argument *arguments;
    uint32_t selector; /* the method's own */
    keyon_time time;
    keyon_context context;
    uint32_t thread; /* 0 outside a thread */
    keyon_reply *reply;

    /* Set by the device. */
    keyon_time cost;    /* CPU time that the caller spends after the call; starts at 0 */
    keyon_error *error; /* filled for KEYON_MISUSE and KEYON_BAD_DATA */

    /* Set by the device for KEYON_WAIT. */
    keyon_continuation continuation;
    keyon_time wake_at;    /* wakes unasked at this time; starts as KEYON_NEVER */
    const char *waits_for; /* for reports, as in "channel 0"; lives as long as the library */
} keyon_call;

typedef struct keyon_method {
    const char *name;
    /* `device` is null for a plugin's own functions. */
    keyon_outcome (*call)(keyon_device *device, keyon_call *call);
    keyon_parameter parameters[KEYON_MAX_ARGUMENTS]; /* up to the first null name */
    const char *doc;                                 /* what it does and returns, in sentences */
    uint32_t selector;                               /* lets one function serve several methods */
} keyon_method;

/* ---- Classes and the entry point ---- */

typedef struct keyon_option {
    const char *name;
    const char *fallback; /* the default value */
    const char *choices;  /* as in "console|mednafen", which the host enforces; null for any text */
    const char *doc;
} keyon_option;

/* Another device that this one drives. The host creates it first if the machine has none. */
typedef struct keyon_need {
    const char *name;      /* the interface */
    const char *extension; /* one that it must have; repeat the entry for more */
} keyon_need;

typedef struct keyon_class {
    const char *name;
    const char *provides; /* the interface: the name of the class that it can stand in for */
    const char *doc;
    const keyon_option *options;
    const keyon_need *needs; /* a driver's sound is that of its first need */
    const keyon_method *methods;

    /* `options` has one value for each of the class's options, in order. Null on failure. */
    keyon_device *(*create)(const keyon_host *host, const char *const *options, keyon_error *error);
    void (*destroy)(keyon_device *device);

    /* Back to the state after create, at time 0. Sinks and listeners stay attached. May be null. */
    void (*reset)(keyon_device *device);

    /* Constant for the life of the device. */
    keyon_format (*format)(const keyon_device *device);

    /* Makes the next `frames` frames, 1 to KEYON_MAX_FRAMES, in the format's sample type. The
     * result must not depend on how frames are split into calls. Null for a driver. */
    void (*render)(keyon_device *device, void *out, uint32_t frames);

    /* The table that a KEYON_EXT_* name stands for, or null. May itself be null. */
    const void *(*extension)(const keyon_device *device, const char *name);

    /* For code that keeps its state in global variables. The host then loads one more copy of the
     * library for each further device that exists at the same time. A copy is used again after
     * `destroy`, so `create` must clear those variables. */
    bool has_globals;
} keyon_class;

typedef struct keyon_plugin {
    uint32_t abi; /* KEYON_ABI */
    const char *name;
    const keyon_class *const *classes;    /* ends with null */
    const keyon_method *const *functions; /* lists of calls that need no device; ends with null */
} keyon_plugin;

KEYON_EXPORT extern const keyon_plugin keyon_entry;

/* ---- Extensions: bus and memory ---- */

#define KEYON_EXT_BUS "keyon.bus/1"

/* Registers, by full bus address. An unmapped address must be harmless. */
typedef struct keyon_bus {
    uint16_t (*read16)(keyon_device *device, uint32_t address);
    void (*write16)(keyon_device *device, uint32_t address, uint16_t value);
    /* `size` is a multiple of 4. Either may be null. */
    void (*dma_write)(keyon_device *device, const uint8_t *data, size_t size);
    void (*dma_read)(keyon_device *device, uint8_t *data, size_t size);
} keyon_bus;

#define KEYON_EXT_QUEUE "keyon.queue/1"

/* Lets the host render in long blocks across register writes. */
typedef struct keyon_queue {
    /* Takes a write before the frames up to `time` are rendered. It must act as write16 would
     * after them. Times never fall. After false, the host renders up to `time` and uses write16. */
    bool (*write16_at)(keyon_device *device, keyon_time time, uint32_t address, uint16_t value);
} keyon_queue;

#define KEYON_EXT_MEMORY "keyon.memory/1"

typedef struct keyon_region {
    const char *name;
    uint32_t size;
} keyon_region;

/* Access with no side effects. `region` is an index, and the host has checked the range. */
typedef struct keyon_memory {
    const keyon_region *regions;
    void (*peek)(keyon_device *device, uint32_t region, uint32_t at, uint8_t *out, size_t size);
    void (*poke)(keyon_device *device, uint32_t region, uint32_t at, const uint8_t *in,
                 size_t size);
} keyon_memory;

#define KEYON_EXT_INPUT "keyon.input/1"

/* An audio input at the device's own rate. Each output frame takes one frame, or silence. */
typedef struct keyon_input {
    const char *name;
    /* The host calls this just before a render of at least `count` frames, and keeps `frames`
     * valid until that returns. Through a link, it copies any number to the end of its queue. */
    void (*feed)(keyon_device *device, const keyon_frame *frames, size_t count);
} keyon_input;

#define KEYON_EXT_INTERRUPT "keyon.interrupt/1"

typedef struct keyon_interrupt {
    bool (*line)(keyon_device *device);
    /* Rising edges since reset. */
    uint64_t (*edges)(keyon_device *device);
    /* A time before which the line cannot rise unless the device is accessed, or KEYON_NEVER.
     * May be null. */
    keyon_time (*next)(keyon_device *device);
} keyon_interrupt;

/* ---- Extensions: time and waiting ---- */

#define KEYON_EXT_TIMER "keyon.timer/1"

/* For a device that acts between frames, or on the world outside it. */
typedef struct keyon_timer {
    /* When it next needs to use a link or wake a thread, or KEYON_NEVER. The host calls advance
     * at exactly that time, after which this must give a later one. */
    keyon_time (*next)(const keyon_device *device);
    /* Does all that is due up to and including `now`. Times never fall. */
    void (*advance)(keyon_device *device, keyon_time now);
} keyon_timer;

#define KEYON_EXT_WAITING "keyon.waiting/1"

typedef enum keyon_wake { KEYON_WOKEN, KEYON_RELEASED, KEYON_CANNOT_WAIT } keyon_wake;

/* For a device whose methods can return KEYON_WAIT. */
typedef struct keyon_waiting {
    /* Carries on from call->continuation, once the thread has the CPU again. It may wait anew.
     * The call has no arguments by then. KEYON_CANNOT_WAIT comes at once, with dispatch disabled or
     * in a handler. Outside any thread the script gets an error and there is no resumption, so a
     * method that waits there must change nothing. */
    keyon_outcome (*resume)(keyon_device *device, keyon_call *call, keyon_wake why);
    /* The thread no longer waits. Unless it was terminated, it will resume with KEYON_RELEASED.
     * A thread that was woken but has not run yet can be terminated too. */
    void (*cancel)(keyon_device *device, uint32_t thread, bool terminated);
    /* Dispatch or interrupts have been disabled, or both are enabled again. */
    void (*set_masked)(keyon_device *device, bool masked);
    /* When the sound that it holds now will have been heard; in the past if there is none. */
    keyon_time (*drained_at)(const keyon_device *device);
    /* A script has changed guest memory. May be null. */
    void (*written)(keyon_device *device, uint32_t address, uint32_t size);
} keyon_waiting;

/* ---- Extensions: observing ---- */

#define KEYON_EXT_PROBES "keyon.probes/1"

typedef struct keyon_probe {
    const char *name;
    const char *doc;
} keyon_probe;

/* Named state, read with no side effects. `keyon diff` pairs two devices' probes by name, so a
 * stand-in offers any of those that `keyon plugins INTERFACE` lists, in the same units. */
typedef struct keyon_probes {
    uint32_t voices;
    const keyon_probe *of_voice;
    const keyon_probe *of_device;
    /* `voice` is -1 for the device. `probe` is an index into the matching list. */
    int64_t (*read)(keyon_device *device, int32_t voice, uint32_t probe);
} keyon_probes;

#define KEYON_EXT_EVENTS "keyon.events/1"

/* How a timeline shows an event. One with a value named "thread" is also shown on that thread. */
typedef enum keyon_role {
    KEYON_MARK,
    KEYON_BEGINS,  /* its unit starts to play, or plays something new */
    KEYON_STOPS,   /* its unit stops */
    KEYON_REFUSAL, /* a call failed */
    KEYON_FAULT,   /* a diagnostic; a value named "duration" is the cycles that it has lasted */
} keyon_role;

typedef struct keyon_event_kind {
    const char *name;
    const char *values[KEYON_EVENT_VALUES]; /* the names of those in use */
    const char *doc;
    keyon_role role;
} keyon_event_kind;

typedef struct keyon_events {
    const keyon_event_kind *kinds;
    /* Replaces the listener. One with a null callback ends the stream. */
    void (*listen)(keyon_device *device, keyon_listener listener);
    const keyon_probe *units; /* their names, from unit 0; null for "voice N" */
} keyon_events;

#define KEYON_EXT_TAPS "keyon.taps/1"

/* Signals from inside the device, each at its own pace. */
typedef struct keyon_taps {
    const keyon_probe *names;
    /* As of now: a guest may change a tap's rate. */
    keyon_format (*format)(const keyon_device *device, uint32_t tap);
    /* Replaces the tap's sink. One with a null callback detaches it. */
    void (*attach)(keyon_device *device, uint32_t tap, keyon_sink sink);
} keyon_taps;

#define KEYON_EXT_STEMS "keyon.stems/1"

/* Parts of the output that add up to it, in its format. A render gives each attached stem as
 * many frames as the output. */
typedef struct keyon_stems {
    const keyon_probe *names; /* at most 64 */
    /* Replaces the stem's sink. One with a null callback detaches it. */
    void (*attach)(keyon_device *device, uint32_t stem, keyon_sink sink);
    /* Leaves the stems whose bits are set out of the output. The guest sees no difference,
     * except in memory that holds mixed sound. */
    void (*mute)(keyon_device *device, uint64_t stems);
    /* A driver names the stem of a voice's next note just before its key-on. May be null. */
    void (*assign)(keyon_device *device, uint32_t voice, uint32_t stem);
} keyon_stems;

#define KEYON_EXT_SKIP "keyon.skip/1"

/* For a device that runs faster when nobody listens to its output. */
typedef struct keyon_skip {
    /* As render, taps and events included, but with no output. */
    void (*skip)(keyon_device *device, uint32_t frames);
} keyon_skip;

/* ---- Extensions: tracks and state ---- */

#define KEYON_EXT_TRACK "keyon.track/1"

typedef enum keyon_ending { KEYON_ENDS, KEYON_LOOPS, KEYON_TOO_LONG } keyon_ending;

/* Ticks are the sequencer's. Times count from the moment of asking. */
typedef struct keyon_length {
    keyon_ending ending;
    uint64_t intro_ticks, loop_ticks; /* a piece that ends is all intro, without its tail */
    keyon_time intro, loop;
    uint64_t notes; /* in the intro and one loop; 0 for an empty track */
    uint64_t stems; /* a bit for each stem that those notes reach */
} keyon_length;

/* Recognising and listing files needs no device, so it is among the plugin's functions. */
typedef struct keyon_track {
    /* Works out where the track that has been started loops or ends, looking at most `limit`
     * ahead. It makes no sound and leaves the device as it was. */
    keyon_length (*length)(keyon_device *device, keyon_time limit);
} keyon_track;

#define KEYON_EXT_STATE "keyon.state/1"

typedef struct keyon_saving {
    /* Returns the state's size, and writes it if that is at most `capacity`. */
    size_t (*save)(keyon_device *device, uint8_t *out, size_t capacity);
    /* Takes the state whole, the device's time included, or refuses it and changes nothing.
     * Uses no link. */
    bool (*load)(keyon_device *device, keyon_bytes state, keyon_error *error);
} keyon_saving;

KEYON_END_C

#endif
