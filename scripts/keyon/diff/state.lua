--- Compares the state of the devices that two machines have in common.
local plugins = require("keyon.plugins")

local state = {}

local EXTENSIONS = { bus = "keyon.bus/1", interrupt = "keyon.interrupt/1" }
local VALUE_BYTES = 8
local MAX_WRITES, MAX_WRITES_EACH = 12, 2

--- One thing that differs.
---@class keyon.Finding
---@field interface string
---@field field string a probe, a region of memory, "irq" or "accesses"
---@field voice? integer
---@field feature? string
---@field register? integer the address that it was read from, for want of a probe
---@field offset? integer in the region
---@field use? string what that place in the region is for
---@field a? integer|keyon.WatchedAccess
---@field b? integer|keyon.WatchedAccess
---@field rank number the lower, the likelier to be the cause of the others

--- The devices of one interface, one from each machine.
---@class keyon.DevicePair
---@field interface string
---@field chip? keyon.Chip
---@field devices keyon.Device[]
---@field watches keyon.Watch[]
---@field fields keyon.Finding[] in the order of the watches' values
---@field regions { name: string, size: integer }[]
local Pair = {}
Pair.__index = Pair

--- The entries of `a` whose names are in `b` too, and not ignored.
---@generic T: { name: string }
---@param a T[]
---@param b T[]
---@param ignore table<string, true>
---@return T[]
local function common(a, b, ignore)
  local in_b, both = {}, {}
  for _, entry in ipairs(b) do
    in_b[entry.name] = true
  end
  for _, entry in ipairs(a) do
    both[#both + 1] = in_b[entry.name] and not ignore[entry.name] and entry or nil
  end
  return both
end

---@param pair keyon.DevicePair
---@param extension string
---@return boolean
local function both_have(pair, extension)
  return pair.devices[1]:has(EXTENSIONS[extension]) and pair.devices[2]:has(EXTENSIONS[extension])
end

---@param pair keyon.DevicePair
---@param ignore table<string, true>
local function choose_fields(pair, ignore)
  local known, watched = {}, {}
  for rank, field in ipairs(pair.chip and pair.chip.fields or {}) do
    known[field.name] = { rank = rank, feature = field.feature }
  end
  local function watch(name, voice, kind, what)
    local about = known[name] or { rank = 1000 }
    table.insert(pair.fields, {
      field = name,
      voice = voice,
      feature = about.feature,
      rank = about.rank,
      register = kind == "register" and what or nil,
    })
    pair.watches[1]:add(kind, what, voice)
    pair.watches[2]:add(kind, what, voice)
  end

  local a, b = pair.devices[1]:describe(), pair.devices[2]:describe()
  for _, probe in ipairs(common(a.voice_probes, b.voice_probes, ignore)) do
    watched[probe.name] = true
    for voice = 0, math.min(a.voices, b.voices) - 1 do
      watch(probe.name, voice, "probe", probe.name)
    end
  end
  for _, probe in ipairs(common(a.probes, b.probes, ignore)) do
    watched[probe.name] = true
    watch(probe.name, nil, "probe", probe.name)
  end
  for _, register in ipairs(both_have(pair, "bus") and pair.chip and pair.chip.readable or {}) do
    if not watched[register.name] and not ignore[register.name] then
      watch(register.name, register.voice, "register", register.address)
    end
  end
  if both_have(pair, "interrupt") and not ignore.irq then
    watch("irq", nil, "edges")
  end
  if not ignore.accesses then
    watch("accesses", nil, "accesses")
  end
  pair.regions = common(a.memory, b.memory, ignore)
end

--- Says which access differs first. A write that differs is a driver's doing, and so a cause;
--- a read is an effect.
---@param pair keyon.DevicePair
---@param finding keyon.Finding
local function explain_accesses(pair, finding)
  local a, b = pair.watches[1], pair.watches[2]
  finding.a, finding.b, finding.rank = nil, nil, 3000
  for number = math.max(a:count(), b:count()), 1, -1 do
    local left, right = a:access(number), b:access(number)
    if
      not left and not right or number <= math.min(a:count(), b:count()) and not (left and right)
    then
      break
    end
    for _, key in ipairs({ "kind", "frame", "address", "value" }) do
      if not (left and right) or left[key] ~= right[key] then
        finding.a, finding.b = left, right
        finding.rank = left
            and right
            and left.kind == right.kind
            and left.kind:find("read")
            and 3000
          or 0
      end
    end
  end
end

---@param pair keyon.DevicePair
---@param region { name: string, size: integer }
---@return keyon.Finding?
local function compare_region(pair, region)
  local offset, a, b = pair.watches[1]:first_difference(pair.watches[2], region.name)
  if not offset then
    return nil
  end
  local probes
  for _, device in ipairs(pair.devices) do
    probes = probes or #device:describe().probes > 0 and device:probe() or nil
  end
  local use = pair.chip and pair.chip.memory_use(offset, probes) or {}
  return {
    interface = pair.interface,
    field = region.name,
    offset = offset,
    use = use.name,
    voice = use.voice,
    feature = use.feature,
    a = a,
    b = b,
    rank = 2000,
  }
end

--- Adds what differs now to `findings`.
---@param findings keyon.Finding[]
function Pair:compare(findings)
  local a, b = self.watches[1]:values(), self.watches[2]:values()
  for index, field in ipairs(a ~= b and self.fields or {}) do
    local at = (index - 1) * VALUE_BYTES + 1
    local finding = { interface = self.interface, a = ("i8"):unpack(a, at) }
    finding.b = ("i8"):unpack(b, at)
    if finding.a ~= finding.b then
      for key, value in pairs(field) do
        finding[key] = value
      end
      finding.rank = field.rank + index / (#self.fields + 1)
      findings[#findings + 1] = finding
    end
  end
  for _, region in ipairs(self.regions) do
    findings[#findings + 1] = compare_region(self, region)
  end
end

--- The latest writes that a test accepts, oldest first, and only a few to any one register.
---@param pair keyon.DevicePair
---@param accepts fun(write: keyon.WatchedAccess): boolean
---@return keyon.WatchedAccess[]
local function latest_writes(pair, accepts)
  local writes, counts, watch = {}, {}, pair.watches[1]
  for number = watch:count(), 1, -1 do
    local access = watch:access(number)
    if not access or #writes == MAX_WRITES then
      break
    end
    local count = counts[access.address] or 0
    if access.kind == "write16" and count < MAX_WRITES_EACH and accepts(access) then
      counts[access.address] = count + 1
      table.insert(writes, 1, access)
    end
  end
  return writes
end

--- The latest writes that can bear on a voice or a feature.
---@param voice? integer
---@param feature? string
---@param frame? integer any write in this frame counts too
---@return keyon.WatchedAccess[]
function Pair:writes(voice, feature, frame)
  return latest_writes(self, function(write)
    local chip = self.chip
    return not chip
      or write.frame == frame
      or chip.bears_on(write.address, write.value, voice, feature)
  end)
end

--- Pairs the devices of two players by interface, chips before their drivers.
---@param a keyon.Playback
---@param b keyon.Playback
---@param watches table<keyon.Device, keyon.Watch>
---@param ignore table<string, true>
---@return keyon.DevicePair[]
function state.pair(a, b, watches, ignore)
  local found = {}
  for _, device in ipairs(a.machine and b.machine and a.machine:devices() or {}) do
    local other = b.machine:device(device.provides)
    if other and a.machine:device(device.provides) == device then
      local pair = setmetatable({
        interface = device.provides,
        chip = plugins.chip(device.provides),
        devices = { device, other },
        watches = { watches[device], watches[other] },
        fields = {},
      }, Pair)
      choose_fields(pair, ignore)
      found[#found + 1] = pair
    end
  end
  return found
end

--- Whether anything differs now.
---@param device_pairs keyon.DevicePair[]
---@return boolean
function state.differs(device_pairs)
  for _, pair in ipairs(device_pairs) do
    if pair.watches[1]:values() ~= pair.watches[2]:values() then
      return true
    end
    for _, region in ipairs(pair.regions) do
      if compare_region(pair, region) then
        return true
      end
    end
  end
  return false
end

--- All that differs now, the likeliest cause first.
---@param device_pairs keyon.DevicePair[]
---@return keyon.Finding[]
function state.findings(device_pairs)
  local findings = {}
  for _, pair in ipairs(device_pairs) do
    local first = #findings + 1
    pair:compare(findings)
    for index = first, #findings do
      if findings[index].field == "accesses" then
        explain_accesses(pair, findings[index])
      end
    end
  end
  table.sort(findings, function(left, right)
    return left.rank < right.rank
  end)
  return findings
end

return state
