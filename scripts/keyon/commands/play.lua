local cli = require("keyon.cli")
local inputs = require("keyon.inputs")
local text = require("keyon.text")

local KEYS =
  "space pause  n/p next/previous  left/right seek  up/down choose  m mute  s solo  q quit"

local command = { summary = "Play tracks on the speaker.", makes_devices = true }

local SEEK_SECONDS, WAIT_SECONDS, METER_WIDTH, METER_DECIBELS = 5, 0.04, 40, 60
local ARROWS = { A = "up", B = "down", C = "right", D = "left" }
local HEIGHTS = { [0] = " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }

---@param parser any
function command.configure(parser)
  parser:epilog("Keys: " .. KEYS .. "; 1 to 9 and 0 mute the first ten stems.")
  inputs.configure(parser)
  inputs.configure_playing(parser)
end

--- What the command keeps while it plays.
---@class keyon.PlaySession
---@field player keyon.TrackPlayer
---@field cursor integer the stem that m and s act on
---@field lines integer of the display, on the screen
---@field on_terminal boolean
---@field keyboard table

--- Replaces the display. Long lines are cut, not wrapped, so that they can be counted.
---@param session keyon.PlaySession
---@param lines string[]
local function draw(session, lines)
  if session.on_terminal then
    local back = session.lines > 0 and ("\27[%dA"):format(session.lines) or ""
    local body = table.concat(lines, "\27[K\n") .. (#lines > 0 and "\27[K\n" or "")
    io.stderr:write(back .. "\r\27[?7l" .. body .. "\27[?7h\27[J")
    session.lines = #lines
  end
end

---@param session keyon.PlaySession
---@return string[]
local function display(session)
  local player = session.player
  local clock = ("%s / %s"):format(text.time(player:position()), text.time(player.plan.seconds))
  local voices = {}
  for index, level in ipairs(player:voice_levels()) do
    voices[index] = HEIGHTS[math.ceil(math.max(0, math.min(level, 1)) * #HEIGHTS)]
  end
  local lines = { clock .. (player.paused and "  paused" or ""), KEYS }
  lines[#lines + 1] = #voices > 0 and ("%16s [%s]"):format("voices", table.concat(voices)) or nil
  local room = math.max(1, (session.keyboard.rows() or 24) - #lines - 2)
  local first = math.max(1, session.cursor - room + 1)
  for index = first, math.min(#player.stems, first + room - 1) do
    local stem = player.stems[index]
    local decibels = 20 * math.log(math.max(stem.meter:level(), 1e-9), 10)
    local filled = math.floor(math.max(0, math.min(1 + decibels / METER_DECIBELS, 1)) * METER_WIDTH)
    local bar = player.muted[stem.name] and "muted" or ("#"):rep(filled)
    lines[#lines + 1] = ("%s %s %12s [%-" .. METER_WIDTH .. "s]"):format(
      index == session.cursor and ">" or " ",
      index <= 10 and index % 10 or " ",
      text.cut(text.line(stem.label), 12),
      bar
    )
  end
  return lines
end

---@param session keyon.PlaySession
---@return string key empty if none came in time
local function read_key(session)
  local key, ended = session.keyboard.read(WAIT_SECONDS)
  if ended then
    session.player.paused = false
  elseif key == "\27" and session.keyboard.read(WAIT_SECONDS):find("[%[O]") then
    return ARROWS[session.keyboard.read(WAIT_SECONDS)] or ""
  end
  return key
end

--- Plays one track to its end or to a key that leaves it.
---@param session keyon.PlaySession
---@param index integer
---@return integer? next
local function play_track(session, index)
  local player = session.player
  player:select(index)
  session.cursor = 1
  local track = player.tracks[index]
  local heading = ("[%d/%d] %s - %s"):format(index, #player.tracks, track.game, track.title)
  io.stderr:write(text.line(heading), "\n")
  while player:fill() or player.speaker:queued() > 0 do
    if session.on_terminal then
      draw(session, display(session))
    end
    local key = read_key(session)
    if key == "q" or key == "n" or key == "p" then
      player.speaker:clear()
      return key == "n" and index + 1 or key == "p" and math.max(1, index - 1) or nil
    elseif key == " " then
      player.paused = not player.paused
    elseif key == "left" or key == "right" then
      player:seek(key == "left" and -SEEK_SECONDS or SEEK_SECONDS)
    elseif key == "up" or key == "down" then
      local moved = session.cursor + (key == "up" and -1 or 1)
      session.cursor = player.stems[moved] and moved or session.cursor
    elseif key == "s" then
      player:toggle_solo(session.cursor)
    elseif key == "m" or key:find("^%d$") then
      player:toggle_mute(key == "m" and session.cursor or (tonumber(key) - 1) % 10 + 1)
    end
  end
  return index + 1
end

---@param args table
---@return integer
function command.run(args)
  local wishes = {}
  for name in inputs.PLAYING:gmatch("%S+") do
    wishes[name] = args[name]
  end
  local options, refusal = require("keyon.render.options").settle(wishes)
  if not options then
    return cli.fail(refusal, cli.WRONG_CALL)
  elseif not pcall(require, "keyon.modules.speaker") then
    return cli.fail("playing needs SDL2, which this build or this system lacks")
  end
  local tracks, problems = inputs.open(args)
  local player <close> = require("keyon.player").new(tracks, options)
  local session = {
    player = player,
    lines = 0,
    on_terminal = require("keyon.native").is_terminal(io.stderr),
    keyboard = require("keyon.modules.keyboard"),
  }
  local status = #problems > 0 and cli.FAILED or cli.OK
  ---@type integer?
  local index = 1
  session.keyboard.take()
  while index and tracks[index] do
    local played, outcome = pcall(play_track, session, index)
    draw(session, {})
    inputs.warn(tracks[index], player.pass and player.pass.machine:warnings())
    if played then
      index = outcome
    else
      local fault = outcome --[[@as any]]
      inputs.say(fault.fatal or fault)
      status, index = cli.FAILED, not fault.fatal and index + 1 or nil
    end
  end
  session.keyboard.give_back()
  return status
end

return command
