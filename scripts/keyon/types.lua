---@meta keyon.types
--- The contracts between the library and the plugins' Lua modules. Never loaded.

--- What a plugin's lua/init.lua returns: the names of modules, each loaded when first needed.
---@class keyon.Manifest
---@field formats? string[] each module is a keyon.Format
---@field checkers? table<string, string> by file extension; each module has `check`, a keyon.Checker
---@field benchmarks? string the module is a list of keyon.Benchmark

--- A kind of input file.
---@class keyon.Format
---@field name string
---@field last_resort? boolean tried only when no other format recognises the file
---@field recognise fun(path: string, head: string): boolean `head` is the file's first 4096 bytes
--- Returns the tracks and perhaps a list of problems with other parts of the file; or nil and a
--- message. Messages and problems start with the path. No tracks and no problems means that the
--- file is not to be played by itself.
---@field open fun(path: string, options: keyon.OpenOptions): keyon.Track[]?, string|string[]|nil
--- Adds devices to an empty machine and starts the track at its time 0; or gives nil and a message.
---@field start fun(machine: keyon.Machine, track: keyon.Track, options: keyon.StartOptions): keyon.Device?, string?

---@class keyon.OpenOptions
---@field bank? string the path that the user gave for a score's bank
---@field in_folder? boolean the file was met in a folder or an archive, not named by the user
---@field cache table shared by all the files of one call; a format keeps its own under its name
---@field set? table<string, keyon.Options> the options that the devices will get, as for a machine

---@class keyon.StartOptions
---@field rate? number|"native" wanted; the host resamples if the device gives another
---@field tap? string wanted in place of the output

--- Plain data, since it travels to other threads. A format may add fields of its own.
---@class keyon.Track
---@field path string
---@field number integer the game's own
---@field format? string the format's module; set by keyon.open
---@field title? string
---@field game? string
---@field tags? table<string, string> others, by lower-case name: artist, year, comment and so on
---@field kind? "music"|"effect"|"sample"|"empty"|"duplicate" by default, music
---@field note? string a remark for `keyon info`, such as the bank that a score was paired with
---@field seconds? number the whole length, where the file fixes it; otherwise see Device:length
---@field fade? number seconds that follow `seconds`
---@field default_rate? number the output rate if the user names none; by default, the device's
---@field stem_names? table<string, string> better names for the device's stems
---@field [string] any

--- Gives one result for each trace or case in a file; or nil and a message that starts with the path.
---@alias keyon.Checker fun(path: string): keyon.CheckResult[]?, string?

---@class keyon.CheckResult
---@field name string
---@field status "passed"|"failed"|"unsupported"
---@field message? string unless it passed: the file, the line and the first mismatch
---@field notes? string[] each is printed once in a run

---@class keyon.Benchmark
---@field name string short, as in "chip/dense"
---@field title string
---@field target? number times realtime, on the reference machine
---@field peer? number the same for the fastest peer
--- Makes one run, and raises an error if its output is wrong. Nil and a reason skip it.
---@field run fun(): keyon.Timing?, string?

---@class keyon.Timing
---@field audio_seconds number
---@field cpu_seconds number
---@field slowest_block_seconds? number for a sixtieth of a second of audio

---@alias keyon.Options table<string, string|number|boolean>

---@class keyon.Choices
---@field use table<string, string> for an interface, a plugin's name or path
---@field set table<string, keyon.Options> by device or interface

---@class keyon.MachineSettings
---@field use? table<string, string>
---@field set? table<string, keyon.Options>
---@field quiet? boolean keeps warnings off standard error
