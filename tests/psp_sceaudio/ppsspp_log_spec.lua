-- The logs here are made up, in the forms that PPSSPP prints.
local log = require("keyon.plugins.psp_sceaudio.ppsspp_log")
local replay = require("keyon.plugins.psp_sceaudio.ppsspp_replay")
local support = require("support.init")

local function call(thread, message)
  return ("12:34:567 %-12s D[sceAudio]: HLE/sceAudio.cpp:100 %s\n"):format(thread, message)
end

local function switch(id, us)
  local message = "Context switch: a -> b (272->%d, pc: 08000000->08804000, audio drain) +%dus\n"
  return "12:34:567 idle0        D[sceKernel]: HLE/sceKernelThread.cpp:9 " .. message:format(id, us)
end

local function calls(...)
  local lines = {}
  for index, message in ipairs({ ... }) do
    lines[index] = call("user_main", message)
  end
  return table.concat(lines)
end

-- "line:console" for each difference, then the counts of agreeing and unjudged calls.
local function verdict(text)
  local replayed, words = replay.run(log.parse(text)), {}
  for index, difference in ipairs(replayed.differences) do
    words[index] = ("%d:%s"):format(
      difference.call.line,
      replay.describe(difference.console):sub(1, 8)
    )
  end
  return ("%s =%d ?%d"):format(table.concat(words, " "), replayed.agreed, replayed.unjudged),
    replayed.notes
end

local OUTPUT = "00000400=sceAudioOutput2OutputBlocking(00008000, 08c85bc0)"
local BUSY = "SCE_KERNEL_ERROR_AUDIO_CHANNEL_BUSY"

-- An old build queues the effects behind the movie.
local QUEUED = switch(1, 1000)
  .. call("movie", "00000000=sceAudioOutput2Reserve(1024)")
  .. call("movie", OUTPUT):rep(2)
  .. switch(2, 50)
  .. call("Sound effect", OUTPUT)
  .. switch(272, 20)
  .. switch(1, 23200)
  .. call("movie", OUTPUT)
  .. switch(272, 20)
  .. switch(1, 200000)
  .. call("movie", "00000000=sceAudioOutput2Release()")

describe("a PPSSPP log", function()
  it("is read in each form that builds and outputs give", function()
    local found = log.parse(table.concat({
      "12:34:567 HLE/sceAudio.cpp:200 D[sceAudio]: 00000007=sceAudioChReserve(-1, 1024, 0)",
      "\27[93m12:34:568 Sound mixing D[SCEAUDIO]: hle\\sceaudio.cpp:1 sceAudioOutput(7, 00008000, 08c85bc0)\27[0m",
      "[sceAudio] SCE_KERNEL_ERROR_AUDIO_CHANNEL_ALREADY_RESERVED=sceAudioOutput2Release(): output busy",
      "D sceAudio: AUDIO_CHANNEL_NOT_RESERVED=sceAudioOutput2GetRestSample()",
      "D sceAudio: 1024=sceAudioOutput2GetRestSample()",
      "D sceAudio: sceVaudioOutputBlocking(32768, 08c85bc0)",
      "D sceAudio: sceVaudioChRelease(...)",
      "E SCEAUDIO: sceAudioOutputPannedBlocking() - bad channel",
      "D SCEAUDIO: 80260003 = sceAudioOutputPannedBlocking(10080000, 00008000, 00008000, 08c85bc0)",
      "D sceAudio: 00000000=sceAudioChRelease(seven)",
      "D sceAudio: 00000400=sceAudioOutput(7, 0000",
      "I sceAudio: Audio thread started",
    }, "\n"))
    local seen = {}
    for index, logged in ipairs(found.calls) do
      seen[index] = { logged.result or false, table.unpack(logged.arguments) }
    end
    assert.are.same({
      { 7, 0xffffffff, 1024, 0 },
      { false, 7, 0x8000, 0x08c85bc0 },
      { 0x80268002 },
      { 0x80260008 },
      { 1024 },
      { false, 0x8000, 0x08c85bc0 },
      { false },
      { 0x80260003, 0x10080000, 0x8000, 0x8000, 0x08c85bc0 },
    }, seen)
    assert.are.same({ 10, 11 }, found.unreadable)
    assert.are.same(
      { "(no thread)", "Sound mixing" },
      { found.calls[1].thread, found.calls[2].thread }
    )
  end)

  it("gives the same calls however it was saved", function()
    local clean = log.parse(QUEUED)
    for _, variant in ipairs({
      "\xef\xbb\xbf" .. QUEUED:gsub("\n", "\r\n"),
      QUEUED:sub(1, -2),
      (QUEUED:gsub("08c85bc0", "08C85BC0")),
      (QUEUED:gsub(", ", ",\t"):gsub(" +D%[", "\tD["):gsub("\n", " \n")),
    }) do
      assert.are.same(clean, log.parse(variant))
    end
    assert.are.equal("11:80260002 =5 ?0", (verdict((QUEUED:gsub("\n", "\n\n")))))
  end)

  it("with thread switches shows the call that a console refuses", function()
    assert.are.equal("6:80260002 =5 ?0", (verdict(QUEUED)))
  end)

  it("without them only warns of the two threads", function()
    local text, notes = verdict((QUEUED:gsub("[^\n]*Context[^\n]*", "")))
    assert.are.equal(" =6 ?0", text)
    support.contains(notes[1], 'threads "movie" and "Sound effect" both write to SRC channel')
  end)

  it("may have made a call at any time before the next switch", function()
    local start = switch(1, 0)
      .. calls("00000000=sceAudioOutput2Reserve(1024)", OUTPUT, "00000000=sceAudioOutput2Release()")
    assert.are.equal("4:80268002 =2 ?0", (verdict(start .. switch(2, 22000))))
    assert.are.equal(" =3 ?0", (verdict(start .. switch(2, 24000))))
  end)

  it("always has its arguments and reservations checked", function()
    local text = calls(
      "00000007=sceAudioChReserve(-1, 1024, 0)",
      "00000006=sceAudioChReserve(-1, 1000, 0)",
      "00000400=sceAudioOutputPannedBlocking(7, ffffffff, 00008000, 08c85bc0)",
      "00000400=sceAudioOutput(2, 00008000, 08c85bc0)",
      "00000000=sceAudioSRCChReserve(1024, 22050, 1)"
    )
    assert.are.equal("2:80260006 3:8026000b 4:80260001 5:80000104 =1 ?0", (verdict(text)))
  end)

  it("is followed where a result depends on time that it does not give", function()
    local text = calls(
      "00000007=sceAudioChReserve(-1, 1024, 0)",
      "00000400=sceAudioOutput(7, 00008000, 08c85bc0)",
      BUSY .. "=sceAudioOutput(7, 00008000, 08c85bc0)",
      BUSY .. "=sceAudioSetChannelDataLen(7, 64)",
      BUSY .. "=sceAudioChRelease(7)",
      "00000400=sceAudioOutput(7, 00008000, 08c85bc0)",
      "00000000=sceAudioChRelease(7)",
      "00000006=sceAudioChReserve(-1, 512, 0)",
      "00000200=sceAudioOutput(6, 00008000, 08c85bc0)"
    )
    assert.are.equal(" =6 ?3", (verdict(text)))
  end)

  it("may begin after the reserves", function()
    local text, notes = verdict(
      calls(
        "00000000 = sceAudioSetChannelDataLen(00000006, 00000040)",
        "00000040 = sceAudioOutputPannedBlocking(00000006, 00008000, 00008000, 09274840)",
        OUTPUT
      )
    )
    assert.are.same({ " =3 ?0", 2 }, { text, #notes })
  end)

  it("is listed by the script, whose status tells of differences", function()
    local folder <close> = support.scratch()
    local function run(text)
      return support.keyon(
        "run",
        "scripts/examples/replay_ppsspp_log.lua",
        folder:write("a.log", text)
      )
    end
    local ended = run(QUEUED)
    assert.are.equal(1, ended.status)
    support.contains(
      ended.stdout,
      "a.log:6: Sound effect: sceAudioOutput2OutputBlocking(00008000, "
    )
    support.contains(ended.stdout, "gave 00000400; a console gives 80260002 (AUDIO_CHANNEL_BUSY)")
    assert.are.equal(0, run(calls("00000007=sceAudioChReserve(-1, 1024, 0)")).status)
    support.contains(run("hello\n").stderr, "a.log: it has no sceAudio calls")
  end)

  it("accounts for every call, however it is damaged", function()
    local whole = QUEUED
      .. calls("00000007=sceAudioChReserve(-1, 1024, 0)", "1024=sceAudioGetChannelRestLen(7)")
      .. calls(
        "00000006=sceAudioOneshotOutput(-1, 99, 0, 1, 1, 08c85bc0)",
        BUSY .. "=sceAudioChRelease(7)"
      )
      .. calls(
        "sceVaudioChReserve(1152, 44100, 2)",
        "800201a7=sceAudioOutputBlocking(7, 00008000, 08c85bc0)"
      )
    local pieces =
      { "", "0", "8", "f", "-", "99999999999999999999", "(", ")", "=", ",", "\n", "\0", "\xff" }
    math.randomseed(7)
    for _ = 1, 1500 do
      local text = whole:sub(math.random(2) == 1 and 1 or math.random(#whole))
      text = math.random(3) == 1 and text:gsub("Context", "") or text
      for _ = 1, math.random(20) do
        local at = math.random(#text + 1)
        text = text:sub(1, at - 1)
          .. pieces[math.random(#pieces)]
          .. text:sub(at + math.random(0, 1))
      end
      local replayed = replay.run(log.parse(text))
      assert(replayed.calls == replayed.agreed + replayed.unjudged + #replayed.differences, text)
    end
  end)
end)
