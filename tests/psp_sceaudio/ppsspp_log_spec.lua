-- The logs here are made up, in the forms that PPSSPP prints.
local keyon = require("keyon")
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

-- What an emulator with no faults would log: each thread has an output of its own, and one watches.
local function faultless_log(seed)
  math.randomseed(seed)
  local machine <close> = keyon.machine({ quiet = true })
  local audio, lines, running, switched_at = machine:add("psp_sceaudio"), {}, nil, 0
  local function switch_to(id)
    local now = math.floor(machine:now())
    lines[#lines + 1] = id ~= running and switch(id, now - switched_at) or nil
    running, switched_at = id, id ~= running and now or switched_at
  end
  local function make(thread, name, format, ...)
    switch_to(thread.id)
    machine:burn(math.random(400))
    switch_to(thread.id)
    local line = #lines + 1
    lines[line] = ""
    local result = audio[name](audio, ...)
    local shown = (name:find("Rest") and "%d" or "%08x"):format(result)
    lines[line] = call(thread.name, ("%s=%s(%s)"):format(shown, name, format:format(...)))
    if result >= 0x80000000 or name:find("Rest") then
      machine:delay(math.random(3000))
    end
  end
  for channel, name in ipairs({ "sceAudioOutput", "sceAudioOutputBlocking", "watch", "SRC" }) do
    machine:thread(name, { priority = math.random(4), start = math.random(5000) }, function(thread)
      if name == "SRC" then
        make(thread, "sceAudioOutput2Reserve", "%d", 500)
      else
        make(thread, "sceAudioChReserve", "%d, %d, %d", channel, 128 << math.random(3), 0)
      end
      for _ = 1, 60 do
        if name == "SRC" then
          make(thread, "sceAudioOutput2OutputBlocking", "%08x, %08x", 0x8000, 0x08800000)
        elseif name == "watch" then
          make(thread, "sceAudioGetChannelRestLen", "%d", math.random(2))
        else
          make(thread, name, "%d, %08x, %08x", channel, 0x8000, 0x08800000)
        end
      end
    end)
  end
  machine:run()
  return table.concat(lines)
end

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
      (QUEUED:gsub(" ", "\u{a0}")),
      (QUEUED:gsub("08c85bc0", "08C85BC0")),
      (QUEUED:gsub(", ", ",\t"):gsub(" +D%[", "\tD["):gsub("\n", " \n")),
    }) do
      assert.are.same(clean, log.parse(variant))
    end
    assert.are.equal("11:80260002 =5 ?0", (verdict((QUEUED:gsub("\n", "\n\n")))))
  end)

  it("has a damaged thread switch reported, since its time is lost", function()
    assert.are.same({ 5 }, log.parse((QUEUED:gsub("%+50us", "+5"))).unreadable)
  end)

  it("with thread switches shows the call that a console refuses", function()
    assert.are.equal("6:80260002 =5 ?0", (verdict(QUEUED)))
    assert.are.equal("8:80260002 =7 ?1", (verdict(support.read("tests/psp_sceaudio/movie.log"))))
  end)

  it("of a faultless emulator has no differences, though its times are rough", function()
    for seed = 1, 40 do
      local replayed = replay.run(log.parse(faultless_log(seed)))
      assert.are.same({}, replayed.differences)
      assert.is_true(replayed.agreed > replayed.calls * 0.8)
    end
  end)

  it("may give a reason for an error, with or without its code", function()
    local text = calls(
      "sceAudioOutput(00000002, 00008000, 09f2dd40) - channel not reserved",
      "80260001 = sceAudioOutputPanned(00000002, 00008000, 09f2dd40)",
      "sceAudioChangeChannelVolume(00000001, 00008000, 00008000) - channel not reserved",
      "sceVaudioChReserve(1000, 44100, 2) - invalid sample count"
    )
    assert.are.equal("3:00000000 =2 ?0", (verdict(text)))
  end)

  it("without thread switches only warns of the two threads", function()
    local text, notes = verdict((QUEUED:gsub("[^\n]*Context[^\n]*", "")))
    assert.are.equal(" =6 ?0", text)
    support.contains(notes[1], 'threads "movie" and "Sound effect" both write to SRC channel')
  end)

  it("may have made a call at any time before the next switch", function()
    local start = switch(1, 0)
      .. calls("00000000=sceAudioOutput2Reserve(1024)", OUTPUT, "00000000=sceAudioOutput2Release()")
    assert.are.equal("4:80268002 =2 ?0", (verdict(start .. switch(2, 20000))))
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
