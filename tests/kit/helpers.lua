-- What the specs of the plugin kit share.
local support = require("support.init")

local helpers = {
  faulty = support.build .. "/tests/kit/faulty_spu.so",
  template = support.build .. "/tests/kit/my_spu.so",
  demo = require("keyon").demo .. "/demo.seq",
  vectors = "plugins/psx_spu/vectors/console/",
}

-- Runs a command with the faulty SPU in place of the real one.
function helpers.with_fault(fault, offers, command, ...)
  return support.keyon(
    command,
    "--use=psx_spu=" .. helpers.faulty,
    "--set=psx_spu.fault=" .. fault,
    "--set=psx_spu.offers=" .. offers,
    ...
  )
end

-- Asserts the exit status, and that the output holds each of the parts.
function helpers.expect(ended, status, ...)
  local text = ended.stdout .. ended.stderr
  if ended.status ~= status then
    error(("expected status %d, not %d:\n%s"):format(status, ended.status, text), 2)
  end
  for _, part in ipairs({ ... }) do
    support.contains(text, part)
  end
  return ended.stdout
end

return helpers
