---@meta keyon.types
--- The contracts between the library and the plugins' Lua modules. Never loaded.

--- What a plugin's lua/init.lua returns: the names of modules, each loaded when first needed.
---@class keyon.Manifest
---@field formats? string[] each module is a keyon.Format
---@field checkers? table<string, string> by file extension; each module has `check`, a keyon.Checker
---@field chip? string the module is a keyon.Chip, for the interface that has the plugin's name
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
---@field warning? string a doubt about its file, which is given whenever it starts
---@field identity? string the same for one sound that is reached through two files
---@field seconds? number the whole length, where the file fixes it; otherwise see Device:length
---@field fade? number seconds that follow `seconds`
---@field default_rate? number the output rate if the user names none; by default, the device's
---@field options? keyon.RenderOptions set by a script, for this track alone
---@field stem_names? table<string, string> better names for the device's stems
---@field [string] any

--- Gives one result for each trace or case in a file; or nil and a message that starts with the path.
---@alias keyon.Checker fun(path: string): keyon.CheckResult[]?, string?

---@class keyon.CheckResult
---@field name string
---@field status "passed"|"failed"|"unsupported"
---@field message? string unless it passed: the file, the line and the first mismatch
---@field notes? string[] each is printed once in a run
---@field interface? string of a trace's device
---@field verdict? keyon.Verdict of a trace that could be run

--- What `keyon check` and `keyon diff` know of the chip behind an interface.
---@class keyon.Chip
--- The folder under the plugin's vectors/ for a device with these options.
---@field vectors fun(options: keyon.Options): string
---@field features keyon.Feature[] the basic ones first
--- What probes tell of which feature, causes before effects. "irq" is the count of interrupts.
---@field fields { name: string, feature: string }[]
---@field stem_features table<string, string> for stems that are not voices
--- Registers that show a probe's value and are read with no effect, for plugins without probes.
---@field readable { address: integer, name: string, voice?: integer }[]
---@field register_name fun(address: integer): string?
--- Whether a write can bear on a voice or, without one, on a feature.
---@field bears_on fun(address: integer, value: integer, voice?: integer, feature?: string): boolean
--- Another feature than its field's, for a finding that a register showed so soon after a write.
---@field reconsider fun(finding: keyon.Finding, address: integer, frames_after: integer): string?
--- What a byte of RAM is used for, given the device's probes if it has them.
---@field memory_use fun(offset: integer, probes?: table<string, integer>): keyon.MemoryUse
--- The same steps with pokes in place of DMA, from which any piece can be dropped alone.
---@field as_pokes fun(steps: keyon.Step[]): keyon.Step[]
--- The steps of a trace of random traffic; the same for the same seed.
---@field random fun(seed: integer, frames: integer): keyon.Step[]

---@class keyon.Feature
---@field name string
---@field vectors string[] Lua patterns for their names, without the extension

---@class keyon.MemoryUse
---@field name string
---@field feature string
---@field voice? integer whose sound it holds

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
---@field mismatch? string what is wrong with the output, which fails the benchmark

---@alias keyon.Options table<string, string|number|boolean>

---@class keyon.Choices
---@field use table<string, string> for an interface, a plugin's name or path
---@field set table<string, keyon.Options> by device or interface

---@class keyon.MachineSettings
---@field use? table<string, string>
---@field set? table<string, keyon.Options>
---@field quiet? boolean keeps warnings off standard error
