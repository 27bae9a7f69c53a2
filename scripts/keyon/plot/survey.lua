--- Plays one source, or two for their difference, and reduces it to a picture's columns.
local native = require("keyon.native")
local scopes = require("keyon.modules.scope")
local sources = require("keyon.source")

local BLOCK_FRAMES = 16384

---@class keyon.Lane
---@field label string
---@field lows number[]
---@field highs number[]

---@class keyon.PlotData
---@field from number seconds
---@field seconds number
---@field rate number
---@field scope any of the output, or of A's less B's
---@field lanes keyon.Lane[] those that are not flat
---@field notes string[]

--- Gives a block to a scope: the first side's, less the second's if there is one.
---@param scope any
---@param blocks string[]
---@param players keyon.Playback[]
local function feed(scope, blocks, players)
  if blocks[2] then
    scope:add(native.subtract(blocks[1], players[1].sample, blocks[2], players[2].sample), "f32")
  else
    scope:add(blocks[1], players[1].sample)
  end
end

---@class keyon.StemLane
---@field label string
---@field scope any
---@field takes keyon.Take[] one for each player

--- The stems that every player has.
---@param players keyon.Playback[]
---@param names table<string, string> better ones
---@param new_scope fun(): any
---@return keyon.StemLane[]
local function attach_stems(players, names, new_scope)
  local counts, lanes = {}, {}
  for _, player in ipairs(players) do
    for _, stem in ipairs(player.chip and player.chip:describe().stems or {}) do
      counts[stem.name] = (counts[stem.name] or 0) + 1
      if counts[stem.name] == #players then
        local label = names[stem.name] or tonumber(stem.name) and "voice " .. stem.name or stem.name
        local lane = { label = label, scope = new_scope(), takes = {} }
        for index, own in ipairs(players) do
          lane.takes[index] = own.machine:capture(own.chip, stem.name)
        end
        lanes[#lanes + 1] = lane
      end
    end
  end
  return lanes
end

--- A lane for each voice, to be filled with a probe's values.
---@param players keyon.Playback[]
---@param probe string
---@return keyon.Lane[]
local function probe_lanes(players, probe)
  local voices = math.maxinteger
  for _, player in ipairs(players) do
    local description = player.chip and player.chip:describe() or { voice_probes = {} }
    local names = {}
    for index, known in ipairs(description.voice_probes) do
      names[index], names[known.name] = known.name, true
    end
    if not names[probe] then
      local known = #names > 0 and "they have " .. table.concat(names, ", ")
        or "there are no probes"
      error(('%s: its voices have no probe "%s"; %s'):format(player.name, probe, known), 0)
    end
    voices = math.min(voices, description.voices)
  end
  local lanes = {}
  for voice = 0, voices - 1 do
    lanes[voice + 1] = { label = "voice " .. voice, lows = {}, highs = {} }
  end
  return lanes
end

---@param lanes keyon.Lane[]
---@param players keyon.Playback[]
---@param probe string
local function read_probes(lanes, players, probe)
  for index, lane in ipairs(lanes) do
    local value = players[1].chip:probe(index - 1, probe)
      - (players[2] and players[2].chip:probe(index - 1, probe) or 0)
    table.insert(lane.lows, math.min(value, 0))
    table.insert(lane.highs, math.max(value, 0))
  end
end

---@param players keyon.Playback[]
---@param frames integer
---@param scope any
---@param stems keyon.StemLane[]
local function play(players, frames, scope, stems)
  for done = 0, frames - 1, BLOCK_FRAMES do
    local blocks = {}
    for index, player in ipairs(players) do
      blocks[index] = player:read(math.min(BLOCK_FRAMES, frames - done))
    end
    feed(scope, blocks, players)
    for _, stem in ipairs(stems) do
      for index, take in ipairs(stem.takes) do
        blocks[index] = take:pcm()
        take:clear()
      end
      feed(stem.scope, blocks, players)
    end
  end
end

local closes_players = {
  __close = function(players)
    for _, player in ipairs(players) do
      player:close()
    end
  end,
}

--- Raises an error if a source is bad, or there is nothing to show.
---@param sides keyon.Source[] one or two
---@param columns integer
---@param options keyon.PlotOptions
---@return keyon.PlotData
return function(sides, columns, options)
  ---@type keyon.Playback[]
  local players <close> = setmetatable({}, closes_players)
  local last = 0
  for index, side in ipairs(#sides > 1 and sources.level(sides) or sides) do
    players[index] = sources.play(side)
    last = math.max(last, players[index].frames)
  end
  local rate = players[1].rate
  local first = math.floor((options.from or 0) * rate + 0.5)
  if players[#players].rate ~= rate then
    error(("the rates differ (%g and %g Hz)"):format(rate, players[2].rate), 0)
  elseif first >= last then
    error(
      ("%s: it ends at %.3f s, so there is nothing to plot"):format(players[1].name, last / rate),
      0
    )
  end
  for _, player in ipairs(players) do
    player:skip(first)
  end

  local frames, probe = last - first, options.probe
  local scope, lanes = scopes.new(columns, frames, true), {}
  if probe then
    lanes = probe_lanes(players, probe)
    for column = 1, columns do
      play(players, column * frames // columns - (column - 1) * frames // columns, scope, {})
      read_probes(lanes, players, probe)
    end
  else
    local stems = attach_stems(players, (sides[1].input.track or {}).stem_names or {}, function()
      return scopes.new(columns, frames)
    end)
    play(players, frames, scope, stems)
    for index, stem in ipairs(stems) do
      local lows, highs = stem.scope:peaks()
      lanes[index] = { label = stem.label, lows = lows, highs = highs }
    end
  end

  local data =
    { from = first / rate, seconds = frames / rate, rate = rate, scope = scope, lanes = {} }
  for _, lane in ipairs(lanes) do
    local flat = math.min(table.unpack(lane.lows)) == math.max(table.unpack(lane.highs))
    data.lanes[#data.lanes + 1] = not flat and lane or nil
  end
  data.notes = sources.warnings(players)
  return data
end
