--- The sequencer's benchmark: a real score, through the whole program.
local bench = require("keyon.bench")
local files = require("keyon.files")
local keyon = require("keyon")
local scratch = require("keyon.scratch")

local SECONDS, SECOND_BYTES = 60, 44100 * 4

--- Raises an error unless each second of a WAV file has the CRC that the census gives it.
---@param wav string
---@param census string
local function verify(wav, census)
  local at = select(2, wav:find("data....")) + 1
  local crcs = census:gmatch("\tpcm\t44100\t(%x+)")
  for second = 1, SECONDS do
    if keyon.crc32(wav:sub(at, at + SECOND_BYTES - 1)) ~= tonumber(crcs(), 16) then
      error(("second %d of the output differs from Sony's library"):format(second), 0)
    end
    at = at + SECOND_BYTES
  end
end

---@return keyon.Timing?
---@return string? reason
local function render()
  local score, reason = bench.data("corpus/psx/yaroze/gogo.seq")
  local census, census_reason = bench.data("conformance/libsnd/real/gogo.tsv")
  if not score or not census then
    return nil, reason or census_reason
  end
  local folder <close> = scratch.new()
  local bank, output = files.join(files.folder(score), "std0.vh"), folder.path .. "/gogo.wav"
  local seconds = tostring(SECONDS)
  local cpu_seconds =
    bench.process("render", score, "--bank", bank, "--seconds", seconds, "-j", "1", "-o", output)
  verify(assert(files.read(output)), assert(files.read(census)))
  return { audio_seconds = SECONDS, cpu_seconds = cpu_seconds }
end

---@type keyon.Benchmark[]
return {
  {
    name = "libsnd/render",
    title = "SEQ and VAB to WAV, whole process",
    target = 600,
    peer = 197,
    run = render,
  },
}
