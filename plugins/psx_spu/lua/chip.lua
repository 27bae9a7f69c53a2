--- What `keyon check` and `keyon diff` know of the SPU.
local registers = require("keyon.plugins.psx_spu.registers")
local trials = require("keyon.plugins.psx_spu.trials")

local KEY_ON_FRAMES, FIRST_SOUND_FRAMES, RAM_BYTES = 5, 8, 0x80000

---@type keyon.Chip
local chip = {
  vectors = function(options)
    return options.model == "mednafen" and "mednafen" or "console"
  end,

  features = {
    { name = "registers", vectors = { "registers", "register_oddities", "reset_state" } },
    { name = "transfers", vectors = { "transfer" } },
    { name = "ADPCM", vectors = { "adpcm_.*", "stream" } },
    { name = "pitch", vectors = { "gauss", "pitch_.*" } },
    { name = "key-on", vectors = { "key_timing" } },
    { name = "loops", vectors = { "loop_.*", "address_wrap", "silent_voices" } },
    { name = "envelopes", vectors = { "adsr_.*" } },
    { name = "mixing", vectors = { "volume_fixed", "mix_clipping", "control_enable_mute" } },
    { name = "sweeps", vectors = { "sweep_.*" } },
    { name = "noise", vectors = { "noise.*" } },
    { name = "pitch modulation", vectors = { "pmon.*" } },
    { name = "CD input", vectors = { "cd_input" } },
    { name = "reverb", vectors = { "reverb_.*", "cd_reverb", "play_reverb_ram" } },
    { name = "capture", vectors = { "capture", "play_capture_ram" } },
    { name = "interrupt", vectors = { "irq_.*" } },
    { name = "status", vectors = { "status" } },
    { name = "all at once", vectors = { "mixed_.*" } },
  },

  fields = {},
  stem_features = { reverb = "reverb", cd = "CD input" },
  readable = {},
  register_name = registers.name,
  voices = registers.VOICES,
  trials = trials.features,
  only_voices = trials.only_voices,

  bears_on = function(address, value, voice, feature)
    local register = registers.at(address)
    if not register or register.name == "SPUCNT" then
      return register ~= nil
    elseif not voice then
      return register.feature == feature or not (feature or register.voice or register.first_voice)
    elseif register.first_voice then
      return value >> (voice - register.first_voice) & 1 == 1 and voice >= register.first_voice
    end
    return register.voice == voice
  end,

  -- Until its delay has passed, only the key-on itself moves these. Just after that, an envelope
  -- that is still 0 has not been started.
  reconsider = function(finding, address, frames_after)
    local unstarted = finding.field == "envelope" and (finding.a == 0 or finding.b == 0)
    local keyed = (registers.at(address) or {}).name == "KON"
      and frames_after <= (unstarted and FIRST_SOUND_FRAMES or KEY_ON_FRAMES)
    return keyed and (finding.field == "envelope" or finding.field == "loop") and "key-on" or nil
  end,

  memory_use = function(offset, probes)
    if offset < 0x800 then
      return { name = "the CD input's capture buffer", feature = "capture" }
    elseif offset < 0x1000 then
      local voice = offset < 0xc00 and 1 or 3
      local name = ("voice %d's capture buffer"):format(voice)
      return { name = name, feature = "capture", voice = voice }
    elseif probes and probes.reverb_base and offset >= probes.reverb_base then
      return { name = "the reverb's work area", feature = "reverb" }
    end
    return { name = "sample memory", feature = "transfers" }
  end,

  as_pokes = function(steps)
    local changed, offset = {}, 0
    for index, step in ipairs(steps) do
      local name = step.command:find("16$") and (registers.at(step.address) or {}).name
      local fits = step.command == "dma" and offset + #step.data <= RAM_BYTES
      changed[index] = fits and { command = "poke", address = offset, data = step.data } or step
      local moved = { dma = #(step.data or ""), dmaread = step.value }
      offset = (offset + (name == "DATA" and 2 or moved[step.command] or 0)) % RAM_BYTES
      offset = name == "TSA" and step.command == "w16" and 8 * step.value or offset
    end
    return changed
  end,

  random = function(seed, frames)
    return require("keyon.plugins.psx_spu.traffic")(seed, frames)
  end,
}

-- What a write sets comes first, then what runs by itself, in the order in which a fault spreads.
for _, group in ipairs({
  { "registers", "control start pitch adsr1 adsr2" },
  { "noise", "noise" },
  { "pitch modulation", "modulated" },
  { "reverb", "reverb reverb_base reverb_left reverb_right reverb_cursor" },
  { "CD input", "cd_left cd_right" },
  { "sweeps", "control_left control_right main_control_left main_control_right" },
  { "key-on", "key_delay" },
  { "sweeps", "volume_left volume_right main_left main_right sweep_left sweep_right" },
  { "envelopes", "phase envelope envelope_divider sounding" },
  { "pitch", "fraction" },
  { "loops", "loop loop_locked ended endx address header queued" },
  { "ADPCM", "history1 history2" },
  { "transfers", "transfer_address" },
  { "capture", "capture_cursor" },
  { "interrupt", "irq_address irq" },
  { "status", "status" },
}) do
  for name in group[2]:gmatch("%S+") do
    table.insert(chip.fields, { name = name, feature = group[1] })
  end
end

for offset = 0, registers.BYTES - 2, 2 do
  local register = registers.at(registers.BASE + offset)
  if register and register.shows then
    local address = registers.BASE + offset
    table.insert(
      chip.readable,
      { address = address, name = register.shows, voice = register.voice }
    )
  end
end

return chip
