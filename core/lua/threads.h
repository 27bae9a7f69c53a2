/* What a call from Lua needs in order to spend time or to wait in a guest thread. */
#ifndef KEYON_LUA_THREADS_H
#define KEYON_LUA_THREADS_H

#include "binding.h"

/* Raises an error if the caller is in a guest thread, but where that cannot be suspended. */
void check_can_switch(lua_State *L, const struct machine *machine, const char *name);

/* Ends a C function that has `results` values on top of its stack: spends `ticks` of CPU time, and
 * lets any more urgent thread run first. `first`, if any, is the result that a saved state keeps.
 */
int return_after(lua_State *L, struct machine *machine, uint64_t ticks, int results,
                 const int64_t *first);

/* Ends a C function by parking the current thread. */
int park(lua_State *L, struct machine *machine, const struct wait *wait, lua_KFunction then);

/* For `then`, with the context that it got: ends the wait, and says what it was. */
struct wait take_up_wait(lua_State *L, lua_KContext context);

/* Carries on with the device's call in which the current thread was saved. Its argument is the
 * machine's address. */
int resume_loaded_call(lua_State *L);

/* Whether there is a table of settings. Raises an error if it has any but these two. */
bool check_setting_names(lua_State *L, int index, const char *owner, const char *first,
                         const char *second);

/* Whether the table has this setting in microseconds. */
bool get_duration(lua_State *L, int index, const char *name, uint64_t *ticks);

/* Pushes the table of the machine's live threads: objects by id, coroutines by negated id. */
void push_threads(lua_State *L, int machine);

/* Ends a thread, and lets go of its object and its body. */
void end_thread(lua_State *L, int machine, struct thread *thread, bool terminated);

/* Pushes `heading` with the time, and a line for each live thread on what it is doing and where. */
void push_report(lua_State *L, const struct machine *machine, const char *heading);

#endif
