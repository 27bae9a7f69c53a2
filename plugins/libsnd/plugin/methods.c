/* Sony's calls, as the device's methods. */
#include "driver.h"

/* Each defines a method from an expression in `snd`: one with no result, or with an integer. */
#define DOES(name, expression)                                                                     \
    static keyon_outcome name(keyon_device *device, keyon_call *call)                              \
    {                                                                                              \
        keyon_libsnd *snd = driver_of(device)->snd;                                                \
        (void)call;                                                                                \
        expression;                                                                                \
        return KEYON_DONE;                                                                         \
    }
#define GIVES(name, expression) DOES(name, call->reply->integer(call->reply, NULL, expression))

static keyon_outcome SsInit(keyon_device *device, keyon_call *call)
{
    (void)call;
    driver_of(device)->timer = (struct tick_timer){ 0 };
    keyon_SsInit(driver_of(device)->snd);
    return KEYON_DONE;
}

static keyon_outcome SsSetTickMode(keyon_device *device, keyon_call *call)
{
    driver_set_tick_mode(device, INT(0));
    return KEYON_DONE;
}

static keyon_outcome SsStart(keyon_device *device, keyon_call *call)
{
    (void)call;
    driver_start(device);
    return KEYON_DONE;
}

static keyon_outcome SsEnd(keyon_device *device, keyon_call *call)
{
    (void)call;
    driver_of(device)->timer.running = false;
    return KEYON_DONE;
}

static keyon_outcome SsSeqGetVol(keyon_device *device, keyon_call *call)
{
    int left, right;
    keyon_SsSeqGetVol(driver_of(device)->snd, INT(0), INT(1), &left, &right);
    call->reply->integer(call->reply, NULL, left);
    call->reply->integer(call->reply, NULL, right);
    return KEYON_DONE;
}

// clang-format off
GIVES(SsSetTableSize, keyon_SsSetTableSize(snd, INT(0), INT(1)))
DOES(SsSeqCalledTbyT, keyon_SsSeqCalledTbyT(snd))
GIVES(SpuMalloc, keyon_SpuMalloc(snd, INT(0)))
DOES(SpuFree, keyon_SpuFree(snd, INT(0)))
GIVES(SsVabOpenHead, keyon_SsVabOpenHead(snd, BYTES(0), INT(1)))
GIVES(SsVabOpenHeadSticky, keyon_SsVabOpenHeadSticky(snd, BYTES(0), INT(1), INT(2)))
GIVES(SsVabTransBody, keyon_SsVabTransBody(snd, BYTES(0), INT(1)))
GIVES(SsVabTransBodyPartly, keyon_SsVabTransBodyPartly(snd, BYTES(0), INT(1), INT(2)))
GIVES(SsVabTransCompleted, keyon_SsVabTransCompleted(snd, INT(0)))
DOES(SsVabClose, keyon_SsVabClose(snd, INT(0)))
GIVES(SsUtGetVBaddrInSB, keyon_SsUtGetVBaddrInSB(snd, INT(0)))
GIVES(SsUtGetVagAddr, keyon_SsUtGetVagAddr(snd, INT(0), INT(1)))
GIVES(SsSeqOpen, keyon_SsSeqOpen(snd, BYTES(0), INT(1)))
GIVES(SsSepOpen, keyon_SsSepOpen(snd, BYTES(0), INT(1), INT(2)))
DOES(SsSepClose, keyon_SsSepClose(snd, INT(0)))
DOES(SsSeqClose, keyon_SsSepClose(snd, INT(0)))
DOES(SsSepPlay, keyon_SsSepPlay(snd, INT(0), INT(1), INT(2), INT(3)))
DOES(SsSeqPlay, keyon_SsSepPlay(snd, INT(0), 0, INT(1), INT(2)))
DOES(SsSepStop, keyon_SsSepStop(snd, INT(0), INT(1)))
DOES(SsSeqStop, keyon_SsSepStop(snd, INT(0), 0))
DOES(SsSepPause, keyon_SsSepPause(snd, INT(0), INT(1)))
DOES(SsSeqPause, keyon_SsSepPause(snd, INT(0), 0))
DOES(SsSepReplay, keyon_SsSepReplay(snd, INT(0), INT(1)))
DOES(SsSeqReplay, keyon_SsSepReplay(snd, INT(0), 0))
DOES(SsSepSetVol, keyon_SsSepSetVol(snd, INT(0), INT(1), INT(2), INT(3)))
DOES(SsSeqSetVol, keyon_SsSepSetVol(snd, INT(0), 0, INT(1), INT(2)))
GIVES(SsIsEos, keyon_SsIsEos(snd, INT(0), INT(1)))
DOES(SsSetLoop, keyon_SsSetLoop(snd, INT(0), INT(1), INT(2)))
DOES(SsSetNext, keyon_SsSetNext(snd, INT(0), INT(1), INT(2), INT(3)))
DOES(SsChannelMute, keyon_SsChannelMute(snd, INT(0), INT(1), INT(2)))
DOES(SsSetTempo, keyon_SsSetTempo(snd, INT(0), INT(1), INT(2)))
DOES(SsSepSetCrescendo, keyon_SsSepSetCrescendo(snd, INT(0), INT(1), INT(2), INT(3)))
DOES(SsSeqSetCrescendo, keyon_SsSepSetCrescendo(snd, INT(0), 0, INT(1), INT(2)))
DOES(SsSepSetDecrescendo, keyon_SsSepSetDecrescendo(snd, INT(0), INT(1), INT(2), INT(3)))
DOES(SsSeqSetDecrescendo, keyon_SsSepSetDecrescendo(snd, INT(0), 0, INT(1), INT(2)))
DOES(SsSepSetAccelerando, keyon_SsSepSetAccelerando(snd, INT(0), INT(1), INT(2), INT(3)))
DOES(SsSeqSetAccelerando, keyon_SsSepSetAccelerando(snd, INT(0), 0, INT(1), INT(2)))
DOES(SsSepSetRitardando, keyon_SsSepSetRitardando(snd, INT(0), INT(1), INT(2), INT(3)))
DOES(SsSeqSetRitardando, keyon_SsSepSetRitardando(snd, INT(0), 0, INT(1), INT(2)))
GIVES(SsUtKeyOn, keyon_SsUtKeyOn(snd, INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), INT(6)))
GIVES(SsUtKeyOnV, keyon_SsUtKeyOnV(snd, INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), INT(6), INT(7)))
GIVES(SsUtKeyOff, keyon_SsUtKeyOff(snd, INT(0), INT(1), INT(2), INT(3), INT(4)))
GIVES(SsUtKeyOffV, keyon_SsUtKeyOffV(snd, INT(0)))
GIVES(SsVoKeyOn, keyon_SsVoKeyOn(snd, INT(0), INT(1), INT(2), INT(3)))
GIVES(SsVoKeyOff, keyon_SsVoKeyOff(snd, INT(0), INT(1)))
GIVES(SsUtPitchBend, keyon_SsUtPitchBend(snd, INT(0), INT(1), INT(2), INT(3), INT(4)))
GIVES(SsUtChangePitch, keyon_SsUtChangePitch(snd, INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), INT(6)))
GIVES(SsUtChangeADSR, keyon_SsUtChangeADSR(snd, INT(0), INT(1), INT(2), INT(3), INT(4), INT(5)))
GIVES(SsUtSetVVol, keyon_SsUtSetVVol(snd, INT(0), INT(1), INT(2)))
GIVES(SsUtSetDetVVol, keyon_SsUtSetDetVVol(snd, INT(0), INT(1), INT(2)))
DOES(SsUtAllKeyOff, keyon_SsUtAllKeyOff(snd, INT(0)))
DOES(SsUtFlush, keyon_SsUtFlush(snd))
GIVES(SsSetReservedVoice, keyon_SsSetReservedVoice(snd, INT(0)))
DOES(SsSetVoiceMask, keyon_SsSetVoiceMask(snd, INT(0)))
DOES(SsSetAutoKeyOffMode, keyon_SsSetAutoKeyOffMode(snd, INT(0)))
DOES(SsSetMono, keyon_SsSetMono(snd))
DOES(SsSetStereo, keyon_SsSetStereo(snd))
DOES(SsSetMVol, keyon_SsSetMVol(snd, INT(0), INT(1)))
DOES(SsSetSerialVol, keyon_SsSetSerialVol(snd, INT(0), INT(1), INT(2)))
DOES(SsSetSerialAttr, keyon_SsSetSerialAttr(snd, INT(0), INT(1), INT(2)))
GIVES(SsUtSetReverbType, keyon_SsUtSetReverbType(snd, INT(0)))
GIVES(SsUtGetReverbType, keyon_SsUtGetReverbType(snd))
DOES(SsUtReverbOn, keyon_SsUtReverbOn(snd))
DOES(SsUtReverbOff, keyon_SsUtReverbOff(snd))
DOES(SsUtSetReverbDepth, keyon_SsUtSetReverbDepth(snd, INT(0), INT(1)))
DOES(SsUtSetReverbFeedback, keyon_SsUtSetReverbFeedback(snd, INT(0)))
DOES(SsUtSetReverbDelay, keyon_SsUtSetReverbDelay(snd, INT(0)))
// clang-format on

const keyon_method libsnd_methods[] = {
    { "SsInit",
      SsInit,
      { { 0 } },
      "Closes all banks and scores, stops the timer and sets up the SPU. A new device has done "
      "this." },
    { "SsSetTableSize",
      SsSetTableSize,
      { WORD(slots), WORD(tracks) },
      "Sets the number of slots, up to 32, and of tracks in each, up to 256. Closes all scores. "
      "Returns 0 or -1." },
    { "SsSetTickMode",
      SsSetTickMode,
      { WORD(mode) },
      "Sets the ticks in a second: modes 1 to 4 give 60, 240, 120 and 50, modes 0 and 5 the video "
      "rate, and 6 or more that number. With 0x1000 added, SsStart starts no timer." },
    { "SsStart",
      SsStart,
      { { 0 } },
      "Starts the timer. The first tick is due at once, so call this after SsSeqPlay to hear a "
      "score from time 0." },
    { "SsEnd", SsEnd, { { 0 } }, "Stops the timer." },
    { "SsSeqCalledTbyT", SsSeqCalledTbyT, { { 0 } }, "Runs one tick." },
    { "SpuMalloc",
      SpuMalloc,
      { WORD(size) },
      "Returns the address of a block of SPU memory, or -1." },
    { "SpuFree", SpuFree, { WORD(address) }, "Frees a block from SpuMalloc." },
    { "SsVabOpenHead",
      SsVabOpenHead,
      { DATA(vh), WORD(bank) },
      "Opens a bank under that id, or the lowest free one for -1, and allocates its body. Returns "
      "the id, or -1." },
    { "SsVabOpenHeadSticky",
      SsVabOpenHeadSticky,
      { DATA(vh), WORD(bank), WORD(address) },
      "As SsVabOpenHead, at a given address and with no allocation." },
    { "SsVabTransBody",
      SsVabTransBody,
      { DATA(vb), WORD(bank) },
      "Copies the body to the SPU and makes the bank ready. Returns the id, or -1." },
    { "SsVabTransBodyPartly",
      SsVabTransBodyPartly,
      { DATA(part), WORD(size), WORD(bank) },
      "Copies the next part of the body. Returns -2 until it is whole, then the id; or -1." },
    { "SsVabTransCompleted",
      SsVabTransCompleted,
      { WORD(wait) },
      "Ends the transfer, so that another bank can be opened. Returns 1." },
    { "SsVabClose",
      SsVabClose,
      { WORD(bank) },
      "Closes a bank and frees its memory. Its voices go on sounding." },
    { "SsUtGetVBaddrInSB",
      SsUtGetVBaddrInSB,
      { WORD(bank) },
      "Returns the SPU address of a ready bank's body, or -1." },
    { "SsUtGetVagAddr",
      SsUtGetVagAddr,
      { WORD(bank), WORD(sample) },
      "Returns the SPU address of a sample, counted from 1, or -1." },
    { "SsSeqOpen",
      SsSeqOpen,
      { DATA(seq), WORD(bank) },
      "Opens a SEQ on a bank. Returns its slot, or -1." },
    { "SsSepOpen",
      SsSepOpen,
      { DATA(sep), WORD(bank), WORD(tracks) },
      "Opens the first tracks of a SEP on a bank. Returns its slot, or -1." },
    { "SsSepClose",
      SsSepClose,
      { WORD(slot) },
      "Frees a slot. Only the notes of track 0 are silenced." },
    { "SsSeqClose", SsSeqClose, { WORD(slot) }, "The same as SsSepClose." },
    { "SsSepPlay",
      SsSepPlay,
      { WORD(slot), WORD(track), WORD(mode), WORD(count) },
      "Rewinds a track and, in mode 1, plays it count times; 0 is endless. Mode 0 leaves it "
      "paused." },
    { "SsSeqPlay", SsSeqPlay, { WORD(slot), WORD(mode), WORD(count) }, "SsSepPlay on track 0." },
    { "SsSepStop",
      SsSepStop,
      { WORD(slot), WORD(track) },
      "Releases the notes of a track and resets it." },
    { "SsSeqStop", SsSeqStop, { WORD(slot) }, "SsSepStop on track 0." },
    { "SsSepPause",
      SsSepPause,
      { WORD(slot), WORD(track) },
      "Halts a track and releases its notes at the next tick." },
    { "SsSeqPause", SsSeqPause, { WORD(slot) }, "SsSepPause on track 0." },
    { "SsSepReplay",
      SsSepReplay,
      { WORD(slot), WORD(track) },
      "Goes on from where a track was paused." },
    { "SsSeqReplay", SsSeqReplay, { WORD(slot) }, "SsSepReplay on track 0." },
    { "SsSepSetVol",
      SsSepSetVol,
      { WORD(slot), WORD(track), WORD(left), WORD(right) },
      "Sets a track's volume, 0 to 127. Sounding notes follow only while it plays with no slide." },
    { "SsSeqSetVol",
      SsSeqSetVol,
      { WORD(slot), WORD(left), WORD(right) },
      "SsSepSetVol on track 0." },
    { "SsSeqGetVol",
      SsSeqGetVol,
      { WORD(slot), WORD(track) },
      "Returns a track's left and right volume." },
    { "SsIsEos",
      SsIsEos,
      { WORD(slot), WORD(track) },
      "Returns 1 while the track plays, despite the name, and otherwise 0." },
    { "SsSetLoop",
      SsSetLoop,
      { WORD(slot), WORD(track), WORD(count) },
      "Sets how many more times a track plays; 0 is endless." },
    { "SsSetNext",
      SsSetNext,
      { WORD(slot), WORD(track), WORD(next_slot), WORD(next_track) },
      "Names the track that starts when this one ends." },
    { "SsChannelMute",
      SsChannelMute,
      { WORD(slot), WORD(track), WORD(mask) },
      "Skips the note-ons of the channels in the mask." },
    { "SsSetTempo", SsSetTempo, { WORD(slot), WORD(track), WORD(bpm) }, "Sets a track's tempo." },
    { "SsSepSetCrescendo",
      SsSepSetCrescendo,
      { WORD(slot), WORD(track), WORD(amount), WORD(ticks) },
      "Raises a track's volume by an amount over some ticks." },
    { "SsSeqSetCrescendo",
      SsSeqSetCrescendo,
      { WORD(slot), WORD(amount), WORD(ticks) },
      "SsSepSetCrescendo on track 0." },
    { "SsSepSetDecrescendo",
      SsSepSetDecrescendo,
      { WORD(slot), WORD(track), WORD(amount), WORD(ticks) },
      "Lowers a track's volume by an amount over some ticks." },
    { "SsSeqSetDecrescendo",
      SsSeqSetDecrescendo,
      { WORD(slot), WORD(amount), WORD(ticks) },
      "SsSepSetDecrescendo on track 0." },
    { "SsSepSetAccelerando",
      SsSepSetAccelerando,
      { WORD(slot), WORD(track), WORD(bpm), WORD(ticks) },
      "Speeds a playing track up to a tempo over some ticks." },
    { "SsSeqSetAccelerando",
      SsSeqSetAccelerando,
      { WORD(slot), WORD(bpm), WORD(ticks) },
      "SsSepSetAccelerando on track 0." },
    { "SsSepSetRitardando",
      SsSepSetRitardando,
      { WORD(slot), WORD(track), WORD(bpm), WORD(ticks) },
      "Slows a playing track down to a tempo over some ticks." },
    { "SsSeqSetRitardando",
      SsSeqSetRitardando,
      { WORD(slot), WORD(bpm), WORD(ticks) },
      "SsSepSetRitardando on track 0." },
    { "SsUtKeyOn",
      SsUtKeyOn,
      { WORD(bank), WORD(program), WORD(tone), WORD(key), WORD(fine), WORD(left), WORD(right) },
      "Plays one tone, whatever its key range. Returns the voice, or -1." },
    { "SsUtKeyOnV",
      SsUtKeyOnV,
      { WORD(voice), WORD(bank), WORD(program), WORD(tone), WORD(key), WORD(fine), WORD(left),
        WORD(right) },
      "As SsUtKeyOn, on a given voice." },
    { "SsUtKeyOff",
      SsUtKeyOff,
      { WORD(voice), WORD(bank), WORD(program), WORD(tone), WORD(key) },
      "Releases a voice, even if the other arguments do not match. Returns 0 or -1." },
    { "SsUtKeyOffV", SsUtKeyOffV, { WORD(voice) }, "Releases a voice. Returns 0 or -1." },
    { "SsVoKeyOn",
      SsVoKeyOn,
      { WORD(bank_program), WORD(pitch), WORD(left), WORD(right) },
      "Plays key pitch >> 8 on every tone that has it; bank_program is bank << 8 | program. "
      "Returns the mask of voices, or -1." },
    { "SsVoKeyOff",
      SsVoKeyOff,
      { WORD(bank_program), WORD(pitch) },
      "Ends a note of SsVoKeyOn. Returns the number of its voices." },
    { "SsUtPitchBend",
      SsUtPitchBend,
      { WORD(voice), WORD(bank), WORD(program), WORD(key), WORD(wheel) },
      "Bends a voice of a direct call; a wheel of 64 is the centre. Returns 0 or -1." },
    { "SsUtChangePitch",
      SsUtChangePitch,
      { WORD(voice), WORD(bank), WORD(program), WORD(key), WORD(fine), WORD(new_key),
        WORD(new_fine) },
      "Retunes a voice if its bank, program and key match. Returns 0 or -1." },
    { "SsUtChangeADSR",
      SsUtChangeADSR,
      { WORD(voice), WORD(bank), WORD(program), WORD(key), WORD(adsr1), WORD(adsr2) },
      "Changes a voice's envelope if its bank, program and key match. Returns 0 or -1." },
    { "SsUtSetVVol",
      SsUtSetVVol,
      { WORD(voice), WORD(left), WORD(right) },
      "Sets a voice's volume, 0 to 127. Returns 0 or -1." },
    { "SsUtSetDetVVol",
      SsUtSetDetVVol,
      { WORD(voice), WORD(left), WORD(right) },
      "Sets a voice's volume, 0 to 16383. Returns 0 or -1." },
    { "SsUtAllKeyOff",
      SsUtAllKeyOff,
      { WORD(mode) },
      "Silences every voice at once. The mode is 0." },
    { "SsUtFlush",
      SsUtFlush,
      { { 0 } },
      "Sends staged values to the SPU without waiting for the tick." },
    { "SsSetReservedVoice",
      SsSetReservedVoice,
      { WORD(voices) },
      "Gives the library the first 1 to 24 voices. Returns that number, or -1." },
    { "SsSetVoiceMask",
      SsSetVoiceMask,
      { WORD(mask) },
      "Keeps the library off the voices in the mask." },
    { "SsSetAutoKeyOffMode",
      SsSetAutoKeyOffMode,
      { WORD(mode) },
      "With 1, a voice that has died away stays held until its note ends." },
    { "SsSetMono",
      SsSetMono,
      { { 0 } },
      "Gives both sides the louder volume, in volumes computed from now on." },
    { "SsSetStereo", SsSetStereo, { { 0 } }, "Undoes SsSetMono." },
    { "SsSetMVol", SsSetMVol, { WORD(left), WORD(right) }, "Sets the main volume, 0 to 127." },
    { "SsSetSerialVol",
      SsSetSerialVol,
      { WORD(input), WORD(left), WORD(right) },
      "Sets the volume of the CD input (0) or the external one (1), 0 to 127." },
    { "SsSetSerialAttr",
      SsSetSerialAttr,
      { WORD(input), WORD(what), WORD(on) },
      "Switches an input's way into the mix (what is 0) or the reverb (1)." },
    { "SsUtSetReverbType",
      SsUtSetReverbType,
      { WORD(type) },
      "Loads room 0 to 9 at depth 0, unless a bank lies in its work area. A negative type also "
      "clears that area. Returns the type, or -1." },
    { "SsUtGetReverbType", SsUtGetReverbType, { { 0 } }, "Returns the room that is loaded." },
    { "SsUtReverbOn",
      SsUtReverbOn,
      { { 0 } },
      "Turns the reverb on, unless a bank lies in its work area." },
    { "SsUtReverbOff", SsUtReverbOff, { { 0 } }, "Turns the reverb off." },
    { "SsUtSetReverbDepth",
      SsUtSetReverbDepth,
      { WORD(left), WORD(right) },
      "Sets the reverb's volume, 0 to 127." },
    { "SsUtSetReverbFeedback",
      SsUtSetReverbFeedback,
      { WORD(feedback) },
      "Sets the feedback of rooms 7 and 8, 0 to 127." },
    { "SsUtSetReverbDelay",
      SsUtSetReverbDelay,
      { WORD(delay) },
      "Sets the delay of rooms 7 and 8, 0 to 127." },
    { 0 },
};
