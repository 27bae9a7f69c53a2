-- Tells the PS1's files apart.
local files = require("keyon.files")

---@alias media.Kind "score"|"bank"|"body"|"vag"|"xa"|"disc"|"cue"|"prot"|"psf"

---@type table<string, media.Kind>
local BY_MAGIC = {
  pQES = "score",
  SEQp = "score",
  pBAV = "bank",
  VAGp = "vag",
  VAGi = "vag",
  ["PSF\1"] = "psf",
}

---@type table<string, media.Kind>
local BY_EXTENSION = {
  seq = "score",
  sep = "score",
  vab = "bank",
  vh = "bank",
  vb = "body",
  vag = "vag",
  xa = "xa",
  iso = "disc",
  cue = "cue",
  psf = "psf",
  minipsf = "psf",
  psflib = "psf",
}

local kinds = {}

---A name counts only where the content says nothing, so that a wrong file gets the right message.
---@param path string
---@param head string at least the first four bytes
---@return media.Kind?
function kinds.of(path, head)
  local by_magic, by_name = BY_MAGIC[head:sub(1, 4)], BY_EXTENSION[files.extension(path)]
  if by_magic == "psf" or by_magic and by_name then
    return by_magic
  end
  return by_name or files.name(path):upper() == "PROT.DAT" and "prot" or nil
end

---What a file starts with, whatever its name. It may be a container with more after that.
---@param head string
---@return media.Kind?
function kinds.of_content(head)
  return BY_MAGIC[head:sub(1, 4)]
end

return kinds
