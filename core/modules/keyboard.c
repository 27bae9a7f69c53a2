/* Keys from standard input, one at a time and without echo. */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "module.h"

static const int fatal_signals[] = { SIGINT, SIGTERM, SIGQUIT };

/* A signal handler needs these, and a process has one terminal. */
static struct termios usual_mode;
static struct sigaction usual_actions[KEYON_COUNT(fatal_signals)];
static bool taken, ended;

static void restore(void)
{
    if (!taken)
        return;
    taken = false;
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
    for (size_t i = 0; i < KEYON_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &usual_actions[i], NULL);
}

static void restore_and_raise(int number)
{
    restore();
    raise(number);
}

/* A process in the background leaves the terminal alone. */
static int take(lua_State *L)
{
    (void)L;
    if (taken || tcgetattr(STDIN_FILENO, &usual_mode) != 0)
        return 0;
    ended = tcgetpgrp(STDIN_FILENO) != getpgrp();
    if (ended)
        return 0;
    taken = true;
    const struct sigaction action = { .sa_handler = restore_and_raise };
    for (size_t i = 0; i < KEYON_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &usual_actions[i]);
    struct termios mode = usual_mode;
    mode.c_lflag &= ~(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    return 0;
}

static int give_back(lua_State *L)
{
    (void)L;
    restore();
    return 0;
}

/* read(seconds) waits that long for one byte. Its second result is true once input has ended. */
static int read_byte(lua_State *L)
{
    struct pollfd input = { .fd = ended ? -1 : STDIN_FILENO, .events = POLLIN };
    char byte = 0;
    const bool ready = poll(&input, 1, (int)(luaL_checknumber(L, 1) * 1000)) > 0;
    ended = ended || (ready && read(STDIN_FILENO, &byte, 1) != 1);
    lua_pushlstring(L, &byte, ready && !ended);
    lua_pushboolean(L, ended);
    return 2;
}

/* The rows of the terminal on standard error, if it tells. */
static int rows(lua_State *L)
{
    struct winsize size = { 0 };
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    lua_pushinteger(L, size.ws_row);
    return size.ws_row > 0;
}

MODULE(keyboard, { "take", take }, { "give_back", give_back }, { "read", read_byte },
       { "rows", rows })
