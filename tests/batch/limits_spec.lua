-- Inputs past a limit are refused in little time and memory, and long renders stay small.
local keyon = require("keyon")
local pieces = require("batch.pieces")
local support = require("support.init")

-- A sanitizer reserves terabytes of addresses, and is slower.
local SANITIZED = support.read("/proc/self/exe"):find("__%asan_init") ~= nil
local CAPS = SANITIZED and "ulimit -t 30" or "ulimit -t 3 -v 131072"
local PSF, GSF = 0x01, 0x22
local folder

local function refuses(arguments, part)
  local ended = pieces.shell(folder, ("%s; keyon render -o out/ %s"):format(CAPS, arguments))
  assert.equal(1, ended.status, arguments)
  assert.matches("^keyon: [^\n]*\n$", ended.stderr)
  support.contains(ended.stderr, part)
  assert.same({}, pieces.tree(folder, "out"))
end

local function rip(name, version, tags, packed)
  packed = packed or ""
  local header = ("<c3BI4I4I4"):pack("PSF", version, 0, #packed, keyon.crc32(packed))
  folder:write(name, header .. packed .. "[TAG]" .. tags)
end

-- A small gzip file that unpacks to 4 GiB of zeros.
local function packed_zeros()
  return pieces.must(folder, "head -c 16M /dev/zero | gzip").stdout:rep(256)
end

describe("the limit", function()
  before_each(function()
    folder = pieces.game()
  end)
  after_each(function()
    folder:close()
  end)

  it("on a file's size holds for each kind that is read whole", function()
    local unended = pieces.ending():sub(1, -4)
    folder:write("game/large.seq", unended .. ("\x90\x3c\0\1"):rep(1 << 20))
    folder:write("game/zeros.seq", unended)
    rip("large.psf", PSF, "")
    pieces.must(
      folder,
      "truncate -s 2G large.{trace,trace.gz,m3u,gba,cue,psf} game/{large,zeros}.seq"
    )
    refuses("large.trace", "large.trace: it is larger than the limit of 256 MiB")
    refuses("large.trace.gz", "large.trace.gz: it is larger than the limit of 256 MiB")
    refuses("large.gba", "large.gba: it is larger than the limit of 32 MiB")
    refuses("large.cue", "large.cue: it is larger than ")
    refuses("large.psf", "large.psf: the tags are larger than the limit of 65536 bytes")
    refuses("game/large.seq", "large.seq: the score has no end of track within the limit")
    refuses("game/zeros.seq", "zeros.seq: the score passes the limit of 10000 events in one tick")
    refuses("game/ends.seq --tags large.m3u", "large.m3u: it is larger than the limit of 4 MiB")
  end)

  it("on the unpacked size holds for traces, rips and archives", function()
    local packed = packed_zeros()
    folder:write("a.trace.gz", packed)
    refuses("a.trace.gz", "a.trace.gz: it unpacks to more than the limit of 256 MiB")
    for name, version in pairs({ ["a.psf"] = PSF, ["a.gsf"] = GSF }) do
      rip(name, version, "", packed)
      refuses(name, name .. ": cannot unpack the program: it unpacks to more than the limit")
    end
    folder:write(
      "a.zip",
      pieces.zip({ { "a", "x", size = 3 << 30 }, { "b", "x", size = 3 << 30 } })
    )
    refuses("a.zip", "a.zip: it unpacks to more than the limit of 4 GiB")
  end)

  it("on an archive's names holds", function()
    local many, deep = {}, {}
    for index = 1, 65537 do
      many[index] = { tostring(index), "" }
    end
    for index = 1, 200 do
      deep[index] = { index .. ("/a"):rep(400), "" }
    end
    folder:write("many.zip", pieces.zip(many))
    folder:write("deep.zip", pieces.zip(deep))
    folder:write("long.zip", pieces.zip({ { ("a/"):rep(600) .. "a", "x" } }))
    refuses("many.zip", "many.zip: it passes the limit of 65536 entries")
    refuses("deep.zip", "deep.zip: it passes the limit of 65536 folders")
    refuses("long.zip", "long.zip: a name in it passes the limit of 1024 bytes")
  end)

  for kind, version in pairs({ psf = PSF, gsf = GSF }) do
    it("on libraries holds for ." .. kind, function()
      local name = "a.mini" .. kind
      for level = 1, 20 do
        rip("deep" .. level, version, "_lib=deep" .. level + 1)
        rip(
          "wide" .. level,
          version,
          level < 9 and ("_lib=X\n_lib2=X\n_lib3=X"):gsub("X", "wide" .. level + 1) or ""
        )
      end
      rip("ring", version, "_lib=game/../" .. name)
      for library, part in pairs({
        deep1 = "its libraries nest deeper than the limit of 10",
        wide1 = "it needs more than the limit of 32 files",
        ring = "leads back to itself",
        pipe = "pipe: it is not a plain file",
      }) do
        pieces.must(folder, "test -p pipe || mkfifo pipe")
        rip(name, version, "_lib=" .. library)
        refuses(name, part)
      end
    end)
  end

  it("on a tag file's lines holds", function()
    local many = ""
    for index = 1, 65 do
      many = many .. ("# %%TAG%d x\n"):format(index)
    end
    folder:write("many.m3u", many)
    folder:write("wide.m3u", "# %TITLE " .. ("x"):rep(4096))
    refuses("game --tags many.m3u", "many.m3u:65: it passes the limit of 64 tags")
    refuses("game --tags wide.m3u", "wide.m3u:1: the line passes the limit of 4096 bytes")
  end)

  it("on a track's length holds for what a file asks, whatever else is asked", function()
    local too_long = "track 1 would last longer than the limit of 3 hours"
    folder:write("length.m3u", "# %LENGTH 3:00:01\nends.seq\n")
    folder:write("fade.m3u", "# %FADE 3:00:01\nloops.seq\n")
    for _, option in ipairs({ "", "--fade 1", "--loops 1" }) do
      refuses("game/ends.seq --tags length.m3u " .. option, too_long)
    end
    refuses("game/loops.seq --tags fade.m3u", too_long)
  end)

  it("on memory is 32 MB, however long and however many the tracks", function()
    if SANITIZED then
      pending("a sanitizer needs more")
    end
    folder:write(
      "peak.lua",
      [[
      local keyon = require("keyon")
      local tracks, count = {}, tonumber(arg[1])
      for index = 1, count do
        tracks[index] = keyon.open("game/loops.seq").tracks[1]
      end
      local options = { output = arg[2], seconds = 400 / count, playlist = false, jobs = 2 }
      for _, result in ipairs(keyon.render(tracks, options)) do
        assert(result.status == "rendered")
      end
      print(io.open("/proc/self/status"):read("a"):match("VmHWM:%s*(%d+)"))]]
    )
    for _, arguments in ipairs({ "1 a.flac", "400 out/" }) do
      assert.is_true(
        tonumber(pieces.must(folder, "keyon run peak.lua " .. arguments).stdout) < 32000
      )
    end
  end)
end)
