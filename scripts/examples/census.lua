-- Checks PS1 music against an emulator; see docs/census.md.
--
--   keyon run census.lua write game.cue --track 2002 --census ours.tsv --trace voices.tsv
--   keyon run census.lua compare ours.tsv theirs.tsv
local cli = require("keyon.cli")
local compare = require("keyon.plugins.libsnd.compare")
local files = require("keyon.files")
local inputs = require("keyon.inputs")
local keyon = require("keyon")
local output = require("keyon.output")
local savestate = require("keyon.plugins.psx_spu.savestate")
local watch = require("keyon.plugins.libsnd.watch")

local parser = require("argparse")("census.lua", "Checks PS1 music against an emulator.")
local writing = parser:command("write", "Play one track, and write what its voices do.")
inputs.configure(writing)
writing:option("--seconds", "How long to play.", "60"):convert(cli.number(1, 3600, true))
writing:option("--census", "Write the key-on census here."):argname("FILE")
writing:option("--trace", "Write the voice trace here."):argname("FILE")
writing:flag("--force", "Replace files that exist.")
local comparing = parser:command("compare", "Compare a census or a voice trace with a reference.")
comparing:argument("ours", "The census or trace under test.")
comparing:argument("reference", "One of the same kind, or for a trace a Mednafen save state.")

--- Passes a value on, or ends the program with the message.
---@generic T
---@param value T?
---@param message string?
---@return T
local function need(value, message)
  return value or os.exit(cli.fail(message))
end

---@param args table
local function write(args)
  local tracks = inputs.open(args)
  if #tracks == 0 then
    os.exit(cli.FAILED)
  end
  need(#tracks == 1, ("the input has %d tracks; choose one with --track"):format(#tracks))
  local machine <close> = keyon.machine()
  local device = need(keyon.start(machine, tracks[1]))
  need(machine:device("psx_spu"), ("%s: it does not play on a PS1 SPU"):format(tracks[1].path))
  local watching = watch.new(machine)
  for _ = 1, args.seconds do
    device:run(44100)
    watching:update()
  end
  if args.trace then
    need(output.write(args.trace, need(watching:trace()), args.force))
  end
  if args.census or not args.trace then
    need(output.write(args.census or "-", watching:census(), args.force))
  end
end

---@param path string
---@return keyon.libsnd.Capture
local function read(path)
  local text = need(files.read(path))
  if not savestate.recognise(path, text:sub(1, 4096)) then
    return need(compare.parse(text, path))
  end
  local machine <close> = keyon.machine()
  return compare.snapshot(need(savestate.start(machine, { path = path })))
end

---@param args table
local function report(args)
  local reference = read(args.reference)
  local result, message = compare.run(read(args.ours), reference)
  result = need(result, message and ("%s: %s"):format(args.reference, message))
  for index = 1, math.min(#result.failures, 10) do
    print(result.failures[index])
  end
  if #result.drifted > 0 then
    print(
      ("reference vsync %d is the first whose voices never sound together"):format(
        result.drifted[1]
      )
    )
  end
  if result.twins then
    print(
      ("%d of %d key-ons are identical in time, pitch, envelope and volume"):format(
        result.twins,
        #reference.key_ons
      )
    )
  end
  print(
    ("%s: of %d reference records, %d converged, %d drifted and %d failed"):format(
      result.verdict,
      #reference.records,
      result.converged,
      #result.drifted,
      #result.failures
    )
  )
  os.exit(result.verdict == "hard failure" and cli.FAILED or cli.OK)
end

local parsed, args = parser:pparse({ ... })
if not parsed then
  os.exit(cli.fail(("%s\n%s"):format(args, parser:get_usage()), cli.WRONG_CALL))
end
(args.write and write or report)(args)
