--- Makes other people's text safe to show, to tag with and to name files by.
local text = {}

text.MAX_BYTES = 4096

--- The longest start of UTF-8 text that fits.
---@param line string
---@param bytes integer
---@return string
function text.cut(line, bytes)
  return #line > bytes and line:sub(1, utf8.offset(line, 0, bytes + 1) - 1) or line
end

--- The bytes as UTF-8, with U+FFFD for those that are not.
---@param bytes string
---@return string
function text.decode(bytes)
  return (
    bytes:gsub("[\128-\255][\128-\191]*", function(character)
      return utf8.len(character) and character or "\u{FFFD}"
    end)
  )
end

--- One line of UTF-8 with no control characters.
---@param value any
---@return string
function text.line(value)
  local line = text
    .decode(tostring(value))
    :gsub("\194[\128-\159]", " ")
    :gsub("\226\128[\168\169]", " ")
    :gsub("[\0-\31\127]+", " ")
  return text.cut(line, text.MAX_BYTES)
end

---@param line string
---@return string
function text.trim(line)
  return line:match("^.*%S", line:find("%S") or #line + 1) or ""
end

--- As m:ss, or h:mm:ss, with that many decimals.
---@param seconds number
---@param decimals? integer
---@return string
function text.time(seconds, decimals)
  local scale = 10 ^ (decimals or 0)
  local units = math.floor(seconds * scale + 0.5)
  local whole = math.floor(units / scale)
  local clock = whole < 3600 and ("%d:%02d"):format(whole // 60, whole % 60)
    or ("%d:%02d:%02d"):format(whole // 3600, whole // 60 % 60, whole % 60)
  return decimals and ("%s.%0" .. decimals .. "d"):format(clock, units % scale) or clock
end

--- As in "1 file" and "2 files".
---@param count integer
---@param noun string
---@return string
function text.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

return text
