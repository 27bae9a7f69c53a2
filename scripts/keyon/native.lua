---@meta keyon.native
--- The types of what core/lua/ binds. Never loaded; docs/lua.md describes the calls.

---@class keyon.Named
---@field name string
---@field doc string

---@class keyon.Option: keyon.Named
---@field default string
---@field choices? string

---@class keyon.Method: keyon.Named
---@field parameters { name: string, type: string, optional: boolean }[]

---@class keyon.Class: keyon.Named
---@field handle lightuserdata
---@field provides string
---@field options keyon.Option[]
---@field needs string[]

---@class keyon.Plugin
---@field name string
---@field path string
---@field handle lightuserdata
---@field classes keyon.Class[]
---@field functions table<string, function>

---@class keyon.AudioFormat
---@field rate number
---@field sample "s16"|"f32"
---@field clock_hz integer

---@class keyon.Length
---@field ending "ends"|"loops"|"too_long"
---@field intro number seconds
---@field loop number seconds
---@field intro_ticks integer
---@field loop_ticks integer
---@field notes integer
---@field stems string[]

---@class keyon.Description
---@field extensions string[] those of keyon/plugin.h that it has
---@field voices integer
---@field input? string
---@field probes keyon.Named[]
---@field voice_probes keyon.Named[]
---@field taps keyon.Named[]
---@field stems keyon.Named[]
---@field events { name: string, doc: string, role: string, values: string[] }[]
---@field units keyon.Named[] of events
---@field memory { name: string, size: integer }[]

---@class keyon.Device
---@field name string
---@field provides string
---@field format fun(self: keyon.Device, tap?: string): keyon.AudioFormat
---@field has fun(self: keyon.Device, extension: string): boolean
---@field describe fun(self: keyon.Device): keyon.Description
---@field reset fun(self: keyon.Device)
---@field cycles fun(self: keyon.Device): integer
---@field frames fun(self: keyon.Device): integer
---@field run fun(self: keyon.Device, frames: integer)
---@field render fun(self: keyon.Device, frames: integer): string
---@field read16 fun(self: keyon.Device, address: integer): integer
---@field write16 fun(self: keyon.Device, address: integer, value: integer)
---@field dma_write fun(self: keyon.Device, bytes: string)
---@field dma_read fun(self: keyon.Device, size: integer): string
---@field peek fun(self: keyon.Device, region: string, offset: integer, size: integer): string
---@field poke fun(self: keyon.Device, region: string, offset: integer, bytes: string)
---@field feed fun(self: keyon.Device, frames: string)
---@field interrupt fun(self: keyon.Device): boolean, integer, integer?
---@field probe fun(self: keyon.Device, voice?: integer, name?: string): any
---@field stream fun(self: keyon.Device, tap?: string): keyon.Stream?, string?
---@field mute fun(self: keyon.Device, stems: string[])
---@field length fun(self: keyon.Device, limit_seconds?: number): keyon.Length
---@field [string] any the methods of its class

---@class keyon.Buffer
---@field write fun(self: keyon.Buffer, offset: integer, bytes: string)
---@field read fun(self: keyon.Buffer, offset?: integer, size?: integer): string
---@field address fun(self: keyon.Buffer): integer
---@field size fun(self: keyon.Buffer): integer

---@class keyon.Take
---@field pcm fun(self: keyon.Take): string
---@field frames fun(self: keyon.Take): integer
---@field format fun(self: keyon.Take): keyon.AudioFormat
---@field clear fun(self: keyon.Take)
---@field stop fun(self: keyon.Take)

---@class keyon.Event
---@field name string
---@field time number microseconds of the machine
---@field cycle integer of the device
---@field unit? integer
---@field [string] any the values of its kind

---@class keyon.EventLog
---@field list fun(self: keyon.EventLog): keyon.Event[]
---@field take fun(self: keyon.EventLog): keyon.Event[]

---@class keyon.Access
---@field kind "write16"|"read16"|"dma_write"|"dma_read"|"poke"|"feed"
---@field frame integer
---@field address integer
---@field value? integer
---@field data? string

---@class keyon.AccessLog
---@field take fun(self: keyon.AccessLog): keyon.Access[]

---@class keyon.Thread
---@field id integer
---@field name string
---@field priority integer
---@field machine keyon.Machine
---@field join fun(self: keyon.Thread): ...
---@field terminate fun(self: keyon.Thread): boolean
---@field release_wait fun(self: keyon.Thread): boolean
---@field set_priority fun(self: keyon.Thread, priority: integer)
---@field status fun(self: keyon.Thread): "ready"|"running"|"waiting"|"ended"|"terminated"

---@class keyon.Schedule
---@field count fun(self: keyon.Schedule): integer
---@field at fun(self: keyon.Schedule, index: integer): number, string, integer, string, any
---@field threads fun(self: keyon.Schedule): table<integer, { name: string, priority: integer? }>

---@class keyon.Machine
---@field thread fun(self: keyon.Machine, name: string, settings: table|function, body?: function): keyon.Thread
---@field run fun(self: keyon.Machine, settings?: { limit: number?, quiet: boolean? }): boolean, string?
---@field delay fun(self: keyon.Machine, us: number): boolean
---@field interrupt fun(self: keyon.Machine, handler: function, ...): ...
---@field now fun(self: keyon.Machine): number
---@field burn fun(self: keyon.Machine, us: number)
---@field buffer fun(self: keyon.Machine, bytes_or_size: string|integer): keyon.Buffer
---@field capture fun(self: keyon.Machine, device: keyon.Device, tap?: string): keyon.Take
---@field events fun(self: keyon.Machine, device: keyon.Device, settings?: { keep: integer }): keyon.EventLog
---@field record fun(self: keyon.Machine, device: keyon.Device, settings?: { writes_only: boolean }): keyon.AccessLog
---@field warn fun(self: keyon.Machine, text: string)
---@field warnings fun(self: keyon.Machine): string[]
---@field save fun(self: keyon.Machine): string
---@field load fun(self: keyon.Machine, state: string): true?, string?
---@field close fun(self: keyon.Machine)

---@class keyon.Verdict
---@field checks table<string, integer> by command
---@field failures table<string, integer>
---@field frame integer of the first mismatch, or of the end
---@field line? integer
---@field mismatch? string
---@field lacks string[]
---@field cpu_seconds number
---@field slowest_block_seconds? number

---@class keyon.Step
---@field command "w16"|"r16"|"poke"|"dma"|"dmaread"|"cd"|"run"
---@field address? integer
---@field value? integer or the count of a `run`, or the length of a `dmaread`
---@field data? string

---@class keyon.Trace
---@field header fun(self: keyon.Trace): string, table<string, string>, integer
---@field check fun(self: keyon.Trace, device: keyon.Device, block?: integer): keyon.Verdict?, string?
---@field play fun(self: keyon.Trace, device: keyon.Device, without?: string[]): string[]?, string?
---@field steps fun(self: keyon.Trace, last_frame: integer): keyon.Step[]

---@class keyon.Recorder
---@field finish fun(self: keyon.Recorder): integer?, string?
---@field running fun(self: keyon.Recorder): boolean
---@field abandon fun(self: keyon.Recorder)

---@class keyon.WatchedAccess: keyon.Access
---@field size integer of its data, whose CRC-32 is then the value

---@class keyon.Watch
---@field add fun(self: keyon.Watch, kind: "probe"|"register"|"edges"|"accesses", what?: string|integer, voice?: integer)
---@field values fun(self: keyon.Watch): string
---@field count fun(self: keyon.Watch): integer
---@field first_difference fun(self: keyon.Watch, other: keyon.Watch, region: string): integer?, integer?, integer?
---@field access fun(self: keyon.Watch, number: integer): keyon.WatchedAccess?

--- Sample values are in 16-bit steps. Energies are sums of squares, with full scale at 1.
---@class keyon.Measure
---@field differing integer frames
---@field first? integer
---@field a? number[] left and right, at the first frame that differs
---@field b? number[]
---@field peak number
---@field peak_frame integer
---@field signal_energy number
---@field error_energy number

---@class keyon.File
---@field read fun(self: keyon.File, offset: integer, size: integer): string
---@field size fun(self: keyon.File): integer
---@field close fun(self: keyon.File)

--- One stage of a tree that carries audio from a device to files and meters; see core/audio/.
---@class keyon.Stream
---@field format fun(self: keyon.Stream): { rate: number, sample: "s16"|"f32", channels: integer }
---@field frames fun(self: keyon.Stream): integer, integer
---@field failed fun(self: keyon.Stream): boolean
---@field write fun(self: keyon.Stream, pcm: string)
---@field finish fun(self: keyon.Stream): true?, string?
---@field close fun(self: keyon.Stream)
---@field gate fun(self: keyon.Stream): keyon.Stream
---@field allow fun(self: keyon.Stream, frames: integer)
---@field fader fun(self: keyon.Stream): keyon.Stream
---@field fade fun(self: keyon.Stream, last: integer, frames: integer)
---@field mono fun(self: keyon.Stream): keyon.Stream
---@field meter fun(self: keyon.Stream): keyon.Stream
---@field level fun(self: keyon.Stream): number
---@field comparer fun(self: keyon.Stream, first: integer, frames: integer, period: integer): keyon.Stream
---@field differences fun(self: keyon.Stream, step: integer): number[]
---@field blender fun(self: keyon.Stream, first: integer, frames: integer, period: integer): keyon.Stream
---@field relay fun(self: keyon.Stream): keyon.Stream
---@field pcm fun(self: keyon.Stream, file: file*, bits: integer, header: string, frames?: integer): keyon.Stream

---@class keyon.FileFormat
---@field rate integer
---@field sample "s16"|"f32"
---@field channels integer
---@field frames integer

---@class keyon.AudioReader
---@field format fun(self: keyon.AudioReader): keyon.FileFormat
---@field read fun(self: keyon.AudioReader, frames: integer, sample?: "s16"|"f32"): string?, string?
---@field close fun(self: keyon.AudioReader)

---@class keyon.Speaker
---@field queued fun(self: keyon.Speaker): number
---@field pause fun(self: keyon.Speaker, paused: boolean)
---@field clear fun(self: keyon.Speaker)
---@field close fun(self: keyon.Speaker)

---@class keyon.Crew
---@field hire fun(self: keyon.Crew, threads: integer)
---@field send fun(self: keyon.Crew, letter: string)
---@field receive fun(self: keyon.Crew): string?
---@field close fun(self: keyon.Crew)

---@class keyon.native
---@field new_stream fun(sample: "s16"|"f32", rate: number): keyon.Stream
---@field new_crew fun(): keyon.Crew
---@field count_cores fun(): integer
---@field open_unnamed fun(folder: string): file*?, string
---@field link fun(path: string, name: string): true?, string?, integer?
---@field real_path fun(path: string): string?
---@field is_terminal fun(file: file*): boolean
---@field home string
---@field version string
---@field Machine keyon.Machine
---@field Device keyon.Device
---@field Take keyon.Take
---@field load_plugin fun(path: string): keyon.Plugin?, string?
---@field describe_methods fun(class: lightuserdata): keyon.Method[]
---@field describe_functions fun(plugin: lightuserdata): keyon.Method[]
---@field new_machine fun(fields: keyon.MachineFields, quiet?: boolean): keyon.Machine
---@field record_schedule fun(machine: keyon.Machine): keyon.Schedule
---@field fields_of fun(machine: keyon.Machine): keyon.MachineFields
---@field create_device fun(machine: keyon.Machine, class: lightuserdata, options: string[], needs: keyon.Device[]): keyon.Device?, string?
---@field parse_trace fun(text: string, read: fun(name: string): string?, string?): keyon.Trace?, string?
---@field new_recorder fun(device: keyon.Device, file: file*, compress: boolean, header: string): keyon.Recorder?, string?
---@field watch fun(device: keyon.Device): keyon.Watch
---@field measure fun(a: string, a_sample: string, b: string, b_sample: string): keyon.Measure
---@field subtract fun(a: string, a_sample: string, b: string, b_sample: string): string
---@field open_file fun(path: string): keyon.File?, string?
---@field crc32 fun(bytes: string, crc?: integer): integer
---@field inflate fun(bytes: string, limit: integer): string?, string?
---@field cpu_time fun(): number
---@field wall_time fun(): number
---@field spawn fun(arguments: string[], stdout: string, stderr: string): keyon.Ended
---@field make_unique_folder fun(pattern: string): string
local native = {}

return native
