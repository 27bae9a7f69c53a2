/* The device's methods: loading, the library's calls and the BIOS's. */
#include "device.h"
#include "support/bytes.h"

static uint32_t word(const keyon_call *call, unsigned index)
{
    return (uint32_t)call->arguments[index].integer;
}

static keyon_outcome load(keyon_device *device, keyon_call *call)
{
    const gba_m4a_image image = image_argument(call);
    gba_m4a_layout layout;
    if (!gba_m4a_scan(image, &device->known, &layout, 1, call->error) ||
        !gba_m4a_boot(device->core, image, &layout, call->error))
        return KEYON_BAD_DATA;
    char doubts[DOUBTS_BYTES];
    m4a_describe_doubts(&layout, doubts);
    if (doubts[0])
        device->host->warn(device->host, doubts);
    call->reply->open(call->reply, NULL);
    m4a_reply_layout(call->reply, &layout);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

static keyon_outcome play(keyon_device *device, keyon_call *call)
{
    if (gba_m4a_play(device->core, word(call, 0), (gba_m4a_start)call->selector))
        return KEYON_DONE;
    keyon_fail(call->error, "the song table has no entry %d", (int)word(call, 0));
    return KEYON_MISUSE;
}

static keyon_outcome no_player(keyon_call *call)
{
    keyon_fail(call->error, "there is no player %d", (int)word(call, 0));
    return KEYON_MISUSE;
}

static keyon_outcome steer(keyon_device *device, keyon_call *call)
{
    const gba_m4a_control control = (gba_m4a_control)call->selector;
    const uint32_t tracks = control >= GBA_M4A_VOLUME ? word(call, 1) : 0;
    const uint32_t value =
        control >= GBA_M4A_FADE_OUT ? word(call, control >= GBA_M4A_VOLUME ? 2 : 1) : 0;
    return gba_m4a_steer(device->core, word(call, 0), control, tracks, value) ? KEYON_DONE
                                                                              : no_player(call);
}

static keyon_outcome steer_all(keyon_device *device, keyon_call *call)
{
    for (uint32_t player = 0; player < GBA_M4A_MAX_PLAYERS; player++)
        gba_m4a_steer(device->core, player, (gba_m4a_control)call->selector, 0, 0);
    return KEYON_DONE;
}

static keyon_outcome player_status(keyon_device *device, keyon_call *call)
{
    const uint32_t address = gba_m4a_player_address(device->core, word(call, 0));
    const uint8_t *status = gba_m4a_ram(device->core, address + 4, 4);
    if (!status)
        return no_player(call);
    call->reply->integer(call->reply, NULL, load_le32(status));
    call->reply->integer(call->reply, NULL, address);
    return KEYON_DONE;
}

static keyon_outcome set_stereo(keyon_device *device, keyon_call *call)
{
    gba_m4a_set_stereo(device->core, word(call, 0) != 0);
    return KEYON_DONE;
}

enum fault { LATE_VSYNC, MISSED_VSYNC, MISSED_MAIN };

static keyon_outcome plan_fault(keyon_device *device, keyon_call *call)
{
    gba_m4a_faults *faults = gba_m4a_coming_faults(device->core);
    const bool late = call->selector == LATE_VSYNC;
    const int64_t frames = call->arguments[late].given ? call->arguments[late].integer : 1;
    const int64_t cycles = late ? call->arguments[0].integer : 0;
    if (device->config.manual) {
        keyon_fail(call->error, "with calls=manual, the script makes the calls at its own times");
        return KEYON_MISUSE;
    }
    if (frames < 0 || frames > UINT32_MAX || cycles < 0 || cycles > UINT32_MAX) {
        keyon_fail(call->error, "cycles and frames must be from 0 to %u", UINT32_MAX);
        return KEYON_MISUSE;
    }
    uint32_t *const counts[] = { &faults->late_frames, &faults->missed_vsyncs,
                                 &faults->missed_mains };
    *counts[call->selector] = (uint32_t)frames;
    if (late)
        faults->late_cycles = (uint32_t)cycles;
    return KEYON_DONE;
}

/* The selector has the call's number, and above it how many registers it takes. */
#define SWI(number, arguments) ((number) | (arguments) << 8)

static keyon_outcome swi(keyon_device *device, keyon_call *call)
{
    const gba_m4a_swi number = (gba_m4a_swi)(call->selector & 0xFF);
    gba_m4a_cpu cpu = { 0 };
    for (unsigned i = 0; i < call->selector >> 8; i++)
        cpu.r[i] = word(call, i);
    if (number == GBA_M4A_DRIVER_INIT && !call->arguments[0].given)
        cpu.r[0] = GBA_M4A_BOOT_AREA;
    if (!gba_m4a_call(device->core, number, &cpu, call->error))
        return KEYON_MISUSE;
    call->cost = cpu.cycles;

    keyon_reply *reply = call->reply;
    if (number == GBA_M4A_MIDI_KEY_TO_FREQ)
        reply->integer(reply, NULL, cpu.r[0]);
    if (number == GBA_M4A_DRIVER_VSYNC) {
        static const char *const names[] = { "r0", "r1", "r2", "r3" };
        reply->open(reply, NULL);
        for (size_t i = 0; i < KEYON_COUNT(names); i++)
            reply->integer(reply, names[i], cpu.r[i]);
        reply->integer(reply, "cycles", cpu.cycles);
        reply->close(reply);
    }
    return KEYON_DONE;
}

/* clang-format off */
#define WORD(name) { name, KEYON_WORD }
#define PLAYER WORD("player")
#define FRAMES { "frames", KEYON_INT, true }
#define NONE { { NULL } }
/* clang-format on */

const keyon_method m4a_methods[] = {
    { "load",
      load,
      { { "image", KEYON_KEPT_BYTES }, { "address", KEYON_WORD, true } },
      "Maps a ROM, or a multiboot image at 0x02000000. Finds whatever the options leave out, sets "
      "the driver up "
      "as the game does, and returns what it found, with `doubts` if it had to guess." },

    { "m4aSongNumStart",
      play,
      { WORD("song") },
      "Starts a song of the table on the player that its entry names.",
      GBA_M4A_START },
    { "m4aSongNumStartOrChange",
      play,
      { WORD("song") },
      "Starts a song unless it is playing.",
      GBA_M4A_START_OR_CHANGE },
    { "m4aSongNumStartOrContinue",
      play,
      { WORD("song") },
      "Continues a song that is paused, and starts one that is not there.",
      GBA_M4A_START_OR_CONTINUE },
    { "m4aSongNumStop",
      play,
      { WORD("song") },
      "Pauses a song's player, if it has that song.",
      GBA_M4A_SONG_STOP },
    { "m4aSongNumContinue",
      play,
      { WORD("song") },
      "Continues a song's player, if it has that song.",
      GBA_M4A_SONG_CONTINUE },
    { "m4aMPlayStop",
      steer,
      { PLAYER },
      "Pauses a player and cuts its notes. Players count from 0, in the order of opening.",
      GBA_M4A_STOP },
    { "m4aMPlayContinue", steer, { PLAYER }, "Ends a player's pause.", GBA_M4A_CONTINUE },
    { "m4aMPlayAllStop", steer_all, NONE, "Pauses every player.", GBA_M4A_STOP },
    { "m4aMPlayAllContinue", steer_all, NONE, "Continues every player.", GBA_M4A_CONTINUE },
    { "m4aMPlayImmInit",
      steer,
      { PLAYER },
      "Initialises a new song's tracks now, so that they keep the controls that follow.",
      GBA_M4A_IMMEDIATE_INIT },
    { "m4aMPlayFadeOut",
      steer,
      { PLAYER, WORD("period") },
      "Fades out in 16 steps of `period` frames, and ends the song.",
      GBA_M4A_FADE_OUT },
    { "m4aMPlayFadeOutTemporarily",
      steer,
      { PLAYER, WORD("period") },
      "Fades out, and pauses.",
      GBA_M4A_FADE_TO_PAUSE },
    { "m4aMPlayFadeIn",
      steer,
      { PLAYER, WORD("period") },
      "Continues, and fades in.",
      GBA_M4A_FADE_IN },
    { "m4aMPlayTempoControl",
      steer,
      { PLAYER, WORD("tempo") },
      "Scales the tempo; 0x100 is as written.",
      GBA_M4A_TEMPO },
    { "m4aMPlayVolumeControl",
      steer,
      { PLAYER, WORD("tracks"), WORD("volume") },
      "Scales the volume of the tracks in a mask; 0x100 is as written.",
      GBA_M4A_VOLUME },
    { "m4aMPlayPitchControl",
      steer,
      { PLAYER, WORD("tracks"), WORD("pitch") },
      "Shifts tracks by 256ths of a semitone.",
      GBA_M4A_PITCH },
    { "m4aMPlayPanpotControl",
      steer,
      { PLAYER, WORD("tracks"), WORD("pan") },
      "Moves tracks by -128 (left) to 127.",
      GBA_M4A_PAN },
    { "m4aMPlayModDepthSet",
      steer,
      { PLAYER, WORD("tracks"), WORD("depth") },
      "Sets the depth of tracks' LFO.",
      GBA_M4A_LFO_DEPTH },
    { "m4aMPlayLFOSpeedSet",
      steer,
      { PLAYER, WORD("tracks"), WORD("speed") },
      "Sets the speed of tracks' LFO.",
      GBA_M4A_LFO_SPEED },
    { "SetPokemonCryStereo",
      set_stereo,
      { WORD("stereo") },
      "With 0, sends everything to both sides, as the `pokemon` variant's mono option does." },
    { "status",
      player_status,
      { PLAYER },
      "Returns a player's status word, with bit 31 for paused and a bit for each live track, and "
      "its address." },

    { "SoundBias",
      swi,
      { WORD("level") },
      "SWI 0x19. Moves the bias to 0 if `level` is 0, else up to 0x200.",
      SWI(GBA_M4A_SOUND_BIAS, 1) },
    { "SoundDriverInit",
      swi,
      { { "area", KEYON_WORD, true } },
      "SWI 0x1A. Sets up a SoundArea, by default at 0x03004000, then waits for scanline 159.",
      SWI(GBA_M4A_DRIVER_INIT, 1) },
    { "SoundDriverMode",
      swi,
      { WORD("mode") },
      "SWI 0x1B. Applies a mode word. With a rate index, it waits for scanline 159.",
      SWI(GBA_M4A_DRIVER_MODE, 1) },
    { "SoundDriverMain", swi, NONE,
      "SWI 0x1C. Runs the players, updates the PSG and mixes a frame.",
      SWI(GBA_M4A_DRIVER_MAIN, 0) },
    { "SoundDriverVSync",
      swi,
      { { "r0", KEYON_WORD, true },
        { "r1", KEYON_WORD, true },
        { "r2", KEYON_WORD, true },
        { "r3", KEYON_WORD, true } },
      "SWI 0x1D. Counts pcmDmaCounter down, and restarts DMA when it runs out. Given the registers "
      "before the call, "
      "it returns a table of r0 to r3 after it, and `cycles`, its cost.",
      SWI(GBA_M4A_DRIVER_VSYNC, 4) },
    { "SoundChannelClear", swi, NONE, "SWI 0x1E. Frees every channel.",
      SWI(GBA_M4A_CHANNEL_CLEAR, 0) },
    { "MidiKey2Freq",
      swi,
      { WORD("sample"), WORD("key"), WORD("fine") },
      "SWI 0x1F. Returns the rate in Hz at which the sample at an address plays a key.",
      SWI(GBA_M4A_MIDI_KEY_TO_FREQ, 3) },
    { "MusicPlayerOpen",
      swi,
      { WORD("address"), WORD("tracks"), WORD("count") },
      "SWI 0x20. Opens a player of 0x40 bytes with `count` tracks of 0x50, all in RAM.",
      SWI(GBA_M4A_PLAYER_OPEN, 3) },
    { "MusicPlayerStart",
      swi,
      { WORD("address"), WORD("header") },
      "SWI 0x21. Starts the song with that header on the player at an address.",
      SWI(GBA_M4A_PLAYER_START, 2) },
    { "MusicPlayerStop",
      swi,
      { WORD("address") },
      "SWI 0x22. Pauses a player and cuts its notes.",
      SWI(GBA_M4A_PLAYER_STOP, 1) },
    { "MusicPlayerContinue",
      swi,
      { WORD("address") },
      "SWI 0x23. Ends a player's pause.",
      SWI(GBA_M4A_PLAYER_CONTINUE, 1) },
    { "MusicPlayerFadeOut",
      swi,
      { WORD("address"), WORD("period") },
      "SWI 0x24. Fades a player out.",
      SWI(GBA_M4A_PLAYER_FADE_OUT, 2) },
    { "SoundDriverVSyncOff", swi, NONE, "SWI 0x28. Stops DMA and zeroes the rings.",
      SWI(GBA_M4A_VSYNC_OFF, 0) },
    { "SoundDriverVSyncOn", swi, NONE, "SWI 0x29. Starts DMA again.", SWI(GBA_M4A_VSYNC_ON, 0) },
    { "SoundGetJumpList",
      swi,
      { WORD("address") },
      "SWI 0x2A. Copies the BIOS's 36 function pointers to RAM.",
      SWI(GBA_M4A_GET_JUMP_LIST, 1) },

    { "delay_vsync",
      plan_fault,
      { { "cycles", KEYON_INT }, FRAMES },
      "Makes the device's own VSync call late in the next frame, or in the next `frames`. Main "
      "follows it.",
      LATE_VSYNC },
    { "skip_vsync",
      plan_fault,
      { FRAMES },
      "Leaves out the device's own VSync call in the next frame, or in the next `frames`.",
      MISSED_VSYNC },
    { "skip_main",
      plan_fault,
      { FRAMES },
      "Leaves out its Main call in the same way.",
      MISSED_MAIN },
    { NULL },
};
