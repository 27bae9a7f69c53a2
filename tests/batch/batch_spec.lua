-- Batches: what is written where, what is kept, and what a failure leaves behind.
local build = require("keyon.plugins.libsnd.build")
local json = require("dkjson")
local keyon = require("keyon")
local pieces = require("batch.pieces")
local support = require("support.init")

local LIBRARY = { "game/001 ends.flac", "game/001 loops.flac", "game/game.m3u" }
local folder

local function shell(command)
  return pieces.shell(folder, command)
end

local function must(command)
  return pieces.must(folder, command)
end

local function read(name)
  return support.read(folder.path .. "/" .. name)
end

local function tracks()
  return assert(keyon.open(folder.path .. "/game")).tracks
end

describe("a batch", function()
  before_each(function()
    folder = pieces.game()
  end)
  after_each(function()
    folder:close()
  end)

  it("makes a tagged library with a playlist, and passes over other files", function()
    folder:write("game/readme.txt", "Not music.\n")
    folder:write("game/._ends.seq", "pQES")
    local ended = must("mkfifo game/pipe && ln -s . game/again && keyon render game -o out/")
    assert.same(LIBRARY, pieces.tree(folder, "out"))
    support.contains(ended.stderr, "2 tracks rendered")
    assert.equal("", ended.stdout)
    for _, tag in ipairs({ "TITLE=ends", "ALBUM=game", "TRACKNUMBER=1" }) do
      support.contains(read("out/game/001 ends.flac"), ("<s4"):pack(tag))
    end
    assert.matches(
      "^#EXTM3U\n#EXTINF:%d,ends\n001 ends.flac\n#EXTINF:13,loops\n001 loops.flac\n$",
      read("out/game/game.m3u")
    )
  end)

  it("leaves recordings out of the playlist", function()
    must("keyon render game --seconds 1 --record -o out/ && test -f 'out/game/001 ends.flac.trace'")
    assert.equal(
      "#EXTM3U\n#EXTINF:1,ends\n001 ends.flac\n#EXTINF:1,loops\n001 loops.flac\n",
      read("out/game/game.m3u")
    )
  end)

  it("records a track once, however many threads share its stems", function()
    must([[
      for jobs in 1 4; do keyon render game/ends.seq --stems --record -j $jobs -o $jobs/ || exit; done
      diff -r 1 4 && test $(ls 4/game/*.trace | wc -l) = 1]])
  end)

  it("counts the clipped samples of all stems, however many threads share them", function()
    local events = {}
    for index = 0, 19 do
      build.note(events, 0, 20 + index % 2 * 10, index % 2, 60)
    end
    folder:write("game/loud.seq", build.seq(events))
    local function warnings(jobs)
      local options = { output = folder.path .. "/out/", stems = true, force = true, jobs = jobs }
      options.use = { psx_spu = "psx_spu_hifi" }
      local results = keyon.render(keyon.open(folder.path .. "/game/loud.seq").tracks, options)
      return results[1].warnings
    end
    local alone = warnings(1)
    support.contains(alone[1], "samples were clipped")
    assert.same(alone, warnings(3))
  end)

  it("gives the same bytes with any number of threads, and from the example script", function()
    local script = support.build .. "/scripts/examples/batch.lua"
    must("keyon render game -o one/ -j 1 && keyon render game -o five/ -j 5")
    must(("keyon run '%s' game script && diff -r one five && diff -r one script"):format(script))
    assert.same(LIBRARY, pieces.tree(folder, "script"))
  end)

  it("takes --use and --set to every thread", function()
    local render =
      "keyon render game --seconds 1 --use psx_spu=psx_spu_hifi --set libsnd.reverb=off"
    must(render .. " -j 1 -o 'one/{title}.raw' && " .. render .. " -j 2 -o 'two/{title}.raw'")
    must("diff -r one two")
    assert.equal(8 * pieces.RATE, #read("two/ends.raw"))
  end)

  it("keeps what exists, says so, and renders the rest", function()
    folder:write("out/game/001 ends.flac", "mine")
    local ended = must("keyon render game -o out/")
    support.contains(ended.stderr, "kept out/game/001 ends.flac")
    support.contains(ended.stderr, "wrote out/game/001 loops.flac")
    assert.equal("mine", read("out/game/001 ends.flac"))
    must("keyon render game -o out/ --force")
    assert.equal("fLaC", read("out/game/001 ends.flac"):sub(1, 4))
    assert.same(LIBRARY, pieces.tree(folder, "out"))
  end)

  it("says when a playlist that it keeps lacks new tracks", function()
    must("keyon render game -o out/")
    local list = read("out/game/game.m3u")
    os.remove(folder.path .. "/out/game/001 ends.flac")
    assert.is_nil(must("keyon render game -o out/").stderr:find("warning"))
    folder:write("game/new.seq", pieces.ending())
    support.contains(must("keyon render game -o out/").stderr, "game.m3u lacks 1 new track;")
    assert.equal(list, read("out/game/game.m3u"))
  end)

  it("names a stand-in that has no stems", function()
    local use = ("--use 'psx_spu=%s/tests/kit/my_spu.so'"):format(support.build)
    for _, option in ipairs({ "--stems", "--mute reverb" }) do
      local ended = shell(("keyon render game/ends.seq %s %s"):format(use, option))
      assert.equal(1, ended.status)
      support.contains(ended.stderr, "game/ends.seq: my_spu lacks the extension keyon.stems/1")
    end
  end)

  it("does not replace a file that appears while it renders", function()
    local out <close> = assert(require("keyon.output").open(folder.path .. "/a.wav"))
    folder:write("a.wav", "mine")
    support.contains(select(2, out:publish()), "a.wav: it exists already")
    assert.equal("mine", read("a.wav"))
  end)

  it("writes whole files also where the file system has no unnamed files and no links", function()
    local native, output = require("keyon.native"), require("keyon.output")
    stub(native, "open_unnamed", nil, "Operation not supported")
    stub(native, "link", nil, "Operation not permitted")
    finally(function()
      native.open_unnamed:revert()
      native.link:revert()
    end)
    local path = folder.path .. "/out/a"
    assert(output.write(path, "one"))
    assert.is_nil(output.write(path, "two"))
    assert.equal("one", read("out/a"))
    assert(output.write(path, "three", true))
    assert.equal("three", read("out/a"))
    assert.same({ "a" }, keyon.files.list(folder.path .. "/out"))
  end)

  it("never gives two tracks one name", function()
    local list = { tracks()[1], tracks()[1], tracks()[2], tracks()[2] }
    for index, title in ipairs({ "a", "A", "a (2)", "a" }) do
      list[index].title = title
    end
    keyon.render(list, { output = folder.path .. "/out/{title}.raw", seconds = 0.1, force = true })
    assert.same({
      "A (ends.seq) (2).raw",
      "a (2).raw",
      "a (ends.seq).raw",
      "a (loops.seq).raw",
    }, pieces.tree(folder, "out"))
  end)

  it("does not keep one track's file for a namesake that a later run finds", function()
    must("mkdir -p a/game b && cp game/bank.vab a/game && mv game b")
    must(
      "keyon render a/game/bank.vab b/game/ends.seq --kind music --seconds 1 -o 'out/{title}.raw'"
    )
    folder:write("a/game/ends.seq", pieces.ending(72))
    must("keyon render a/game/ends.seq b/game/ends.seq --seconds 1 -o 'out/{title}.raw'")
    assert.equal(
      pieces.direct(folder.path .. "/a/game/ends.seq", 44100),
      read("out/ends (a game ends.seq).raw")
    )
    assert.equal(read("out/ends.raw"), read("out/ends (b game ends.seq).raw"))
  end)

  it("takes a stem's number as the one in its name, and lists given in parts", function()
    local function heard(options)
      return must("keyon render game/ends.seq --seconds 1 --format raw -o - " .. options).stdout
    end
    assert.equal(heard("--solo channel01"), heard("--solo 1"))
    assert.not_equal(heard("--solo channel02"), heard("--solo 1"))
    assert.equal(heard("--mute 1,2"), heard("--mute 1 --mute 2"))
    assert.equal(heard("--tap 0"), heard("--tap channel01"))
  end)

  it("raises an error for what is not a track", function()
    for _, call in ipairs({
      function()
        return (keyon.render({ "a.seq" }))
      end,
      function()
        return (keyon.start(keyon.machine(), {}))
      end,
      function()
        return (keyon.length({ path = "a.seq" }))
      end,
    }) do
      assert.matches("^[^\n]*batch_spec.lua:%d+: .* track from keyon.open", select(2, pcall(call)))
    end
  end)

  it("treats titles as text", function()
    local titles = {
      "../../up",
      "..",
      "/etc/x",
      "a\nb\r#EXTINF:1,c",
      "#hash",
      "$(touch pwned) `x` %s %1 {track}",
      "caf\xe9\0",
      "-rf",
      ("é"):rep(400),
      "曲 名",
    }
    local list = {}
    for index, title in ipairs(titles) do
      list[index] = tracks()[1]
      list[index].title, list[index].game = title, ".."
    end
    local output = folder.path .. "/deep/out/{game}/{title}.flac"
    for _, result in ipairs(keyon.render(list, { output = output, seconds = 0.1, jobs = 2 })) do
      assert.equal("rendered", result.status, result.message)
    end
    local made, listed = pieces.tree(folder, "deep"), {}
    assert.equal(#titles + 1, #made)
    for _, path in ipairs(made) do
      assert.matches("^out/__/[^/.%-%c][^/%c]*$", path)
      assert.truthy(utf8.len(path))
    end
    for number, line in keyon.files.lines(read("deep/out/__/__.m3u")) do
      assert.equal(number == 1 or number % 2 == 0, line:sub(1, 1) == "#")
      listed[#listed + 1] = line:find("^[^#]") and read("deep/out/__/" .. line) or nil
    end
    assert.equal(#titles, #listed)
    support.contains(read("deep/out/__/曲 名.flac"), "TITLE=曲 名")
    support.contains(read("deep/out/__/caf\u{FFFD}.flac"), "TITLE=caf\u{FFFD}")
    assert.truthy(read("deep/out/__/$(touch pwned) `x` %s %1 {track}.flac"))
  end)

  it("reports a bad input, renders the rest, and ends with status 1", function()
    folder:write("game/CUT.SEQ", "pQES\0\0")
    folder:write("game/É UPPER.SEQ", pieces.ending())
    local ended = shell("keyon render game missing.seq -o 'out/{title}.WAV' --json")
    assert.equal(1, ended.status)
    support.contains(ended.stderr, "game/CUT.SEQ: ")
    support.contains(ended.stderr, "missing.seq: No such file")
    assert.same({ "ends.WAV", "loops.WAV", "É UPPER.WAV" }, pieces.tree(folder, "out"))
    local report = json.decode(ended.stdout)
    assert.same({ 3, 2 }, { #report.tracks, #report.problems })
    assert.same({ "out/ends.WAV" }, report.tracks[1].files)
  end)

  it("gives one message and no file for an input that cannot play", function()
    folder:write("alone/a.seq", pieces.ending())
    folder:write("notes.txt", "text")
    for arguments, part in pairs({
      ["alone/a.seq"] = "alone/a.seq: ",
      ["notes.txt"] = "notes.txt: it holds nothing that keyon can play",
      ["game/ends.seq --bank none.vh"] = "none.vh: No such file",
      ["game/ends.seq --use psx_spu=./none.so"] = "none.so: cannot load the plugin",
      ["game/ends.seq --track 7"] = "game/ends.seq: there is no track 7",
      ["game/ends.seq --tap none"] = 'no tap or stem named "none"',
      ["game/ends.seq --seconds 80000"] = "4 GiB that a WAV file holds",
    }) do
      local ended = shell("keyon render -o out/a.wav " .. arguments)
      assert.equal(1, ended.status, arguments)
      assert.matches("^keyon: [^\n]*\n$", ended.stderr)
      support.contains(ended.stderr, part)
    end
    assert.same({}, pieces.tree(folder, "out"))
  end)

  it("refuses a wrong call with status 2", function()
    for _, arguments in ipairs({
      "-o a.mp3",
      "-o '{name}.wav'",
      "-o -",
      "-o a.flac --bits 32",
      "-o a.opus --rate 44100",
      "--rate fast",
      "--track 9-3",
      "--seconds 1 --loops 2",
      "--seconds 1e9",
      "-j 0",
    }) do
      assert.equal(2, shell("keyon render game " .. arguments).status, arguments)
    end
    -- luassert's own error checks drop the position.
    local _, fault = pcall(function()
      keyon.render(tracks(), { loop = 2 })
    end)
    assert.matches('batch_spec.lua:%d+: keyon.render: there is no option "loop"', fault)
  end)

  it("leaves nothing behind when it is interrupted or killed", function()
    for _, signal in ipairs({ "INT", "KILL" }) do
      local ended = shell(([[
        set -m; "$program" render game --seconds 80000 -o 'out/{title}.flac' &
        until ls -l /proc/$!/fd | grep -q /out/; do kill -0 $! || exit; sleep 0.01; done
        kill -%s $!; wait $!]]):format(signal))
      assert.equal(signal == "INT" and 130 or 137, ended.status)
      assert.same({}, pieces.tree(folder, "out"))
    end
  end)

  it("leaves no part of a file, and the old one, when a write fails", function()
    for _, kind in ipairs({ "wav", "flac", "ogg", "opus" }) do
      folder:write(kind .. "/a." .. kind, "old")
      local ended = shell(
        ("trap '' XFSZ; ulimit -f 4; keyon render game/loops.seq -o %s/a.%s --force"):format(
          kind,
          kind
        )
      )
      assert.equal(1, ended.status)
      support.contains(ended.stderr, ("a.%s: File too large"):format(kind))
      assert.same({ "a." .. kind }, pieces.tree(folder, kind))
      assert.equal("old", read(kind .. "/a." .. kind))
    end
    local ended = shell("keyon render game/ends.seq -o - >/dev/full")
    assert.equal(1, ended.status)
    support.contains(ended.stderr, "No space left on device")
  end)

  it("writes nothing in a dry run", function()
    local ended = must("keyon render game -o out/ --dry-run")
    support.contains(ended.stderr, "would write out/game/001 loops.flac (0:13)")
    assert.is_nil(keyon.files.kind(folder.path .. "/out"))
  end)

  it("takes options for each track, and gives a result for each", function()
    local list = tracks()
    list[2].options = { seconds = 2, output = folder.path .. "/own.flac" }
    list[3] = tracks()[1]
    list[3].options = { tap = "none" }
    local results =
      keyon.render(list, { output = folder.path .. "/{title}.wav", loops = 1, jobs = 2 })
    assert.same({ folder.path .. "/ends.wav" }, results[1].files)
    assert.same(
      { list[2], 2, { folder.path .. "/own.flac" } },
      { results[2].track, results[2].seconds, results[2].files }
    )
    assert.equal("failed", results[3].status)
    support.contains(results[3].message, list[3].path)
  end)

  it("shows a bar on a terminal", function()
    local ended =
      must([[script -qec "'$program' render game --seconds 240 -o '{title}.flac'" /dev/null]])
    assert.matches("%[#*%-*%] +%d+%%  %d/2  %d+:%d%d left", ended.stdout)
  end)

  it("can be shared out by GNU parallel, as the manual says", function()
    local page = support.read("docs/rendering.md")
    local recipe = page:match("```sh\n(keyon info games.-)```"):gsub("%-%-sshlogin %S+", "")
    must([[mkdir bin && ln -s "$program" bin/keyon && cp -r game "it's \$x" && mkdir games &&
      mv game "it's \$x" games && export HOME=$PWD PATH=$PWD/bin:$PATH && ]] .. recipe)
    must("keyon render games -o whole/ --no-playlist && diff -r out whole")
    assert.equal(4, #pieces.tree(folder, "out"))
  end)
end)
