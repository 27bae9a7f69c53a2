local cli = require("keyon.cli")
local files = require("keyon.files")
local output = require("keyon.output")
local sides = require("keyon.sides")

local command = {
  summary = "Draw the waveform, spectrogram and voices of an input, or of a difference.",
  makes_devices = true,
}

---@param parser any
function command.configure(parser)
  sides.configure(parser)
  parser:option("-o --output", "The picture: a .png or .svg file."):argname("FILE"):count(1)
  parser
    :option("--from", "Where to start. --seconds counts from there.")
    :argname("SECONDS")
    :convert(cli.number(0, 36000))
  parser
    :option("--probe", "Show this probe of each voice in the lanes, in place of the stems.")
    :argname("NAME")
  parser:flag("--linear", "Space the frequencies evenly, and not by octaves.")
  parser
    :option("--width", "In pixels (default: 1200).")
    :argname("N")
    :convert(cli.number(400, 8000, true))
  parser:flag("--force", "Replace the picture if it exists.")
end

---@param args table
---@return integer
function command.run(args)
  args.kind = files.extension(args.output)
  if args.kind ~= "png" and args.kind ~= "svg" then
    return cli.fail(args.output .. ": a picture's name must end in .png or .svg", cli.WRONG_CALL)
  elseif output.exists(args.output) and not args.force then
    return cli.fail(args.output .. ": it exists already; --force replaces it")
  end
  args.seconds = args.seconds and args.seconds + (args.from or 0)
  local a, b, status = sides.choose(args, true)
  if not a then
    return cli.fail(b --[[@as string]], status)
  end
  ---@cast b keyon.Source?
  args.title = sides.label(a) .. (b and "  minus  " .. sides.label(b) or "")
  local drawn, picture, notes = pcall(require("keyon.plot").draw, { a, b }, args)
  if not drawn then
    return cli.fail(picture)
  end
  cli.say_once(notes)
  local written, message = output.write(args.output, picture, args.force)
  return written and cli.OK or cli.fail(message)
end

return command
