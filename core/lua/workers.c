/* The threads behind keyon.workers. Each has its own interpreter, and only strings pass between. */
#include <pthread.h>
#include <sched.h>

#include "binding.h"

struct letter {
    struct letter *next;
    size_t size;
    char text[];
};

struct queue {
    struct letter *first, *last;
    pthread_cond_t changed;
};

struct crew {
    pthread_mutex_t lock;
    struct queue tasks, replies;
    size_t working; /* threads that have not ended */
    bool dismissed; /* no more letters pass either way */
    ARRAY(pthread_t) threads;
};

static void post(struct crew *crew, struct queue *queue, keyon_bytes text)
{
    struct letter *letter = allocate(sizeof *letter + text.size);
    letter->size = text.size;
    memcpy(letter->text, text.data, text.size);
    pthread_mutex_lock(&crew->lock);
    *(queue->first ? &queue->last->next : &queue->first) = letter;
    queue->last = letter;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&crew->lock);
}

/* Waits for a letter and pushes it, or nothing once none can come. */
static int collect(lua_State *L, struct crew *crew, struct queue *queue)
{
    pthread_mutex_lock(&crew->lock);
    while (!queue->first && !crew->dismissed && crew->working > 0)
        pthread_cond_wait(&queue->changed, &crew->lock);
    struct letter *letter = crew->dismissed ? NULL : queue->first;
    if (letter)
        queue->first = letter->next;
    pthread_mutex_unlock(&crew->lock);
    if (!letter)
        return 0;
    lua_pushlstring(L, letter->text, letter->size);
    free(letter);
    return 1;
}

static int next_task(lua_State *L)
{
    struct crew *crew = lua_touserdata(L, lua_upvalueindex(1));
    return collect(L, crew, &crew->tasks);
}

/* Raises an error once the crew has been dismissed, which ends the task. */
static int reply(lua_State *L)
{
    struct crew *crew = lua_touserdata(L, lua_upvalueindex(1));
    post(crew, &crew->replies, check_bytes(L, 1));
    pthread_mutex_lock(&crew->lock);
    const bool dismissed = crew->dismissed;
    pthread_mutex_unlock(&crew->lock);
    return dismissed ? luaL_error(L, "the work was called off") : 0;
}

static void *work(void *context)
{
    struct crew *crew = context;
    lua_State *L = keyon_new_lua();
    luaL_loadstring(L, "require('keyon'); require('keyon.workers').serve(...)");
    lua_pushlightuserdata(L, crew);
    lua_pushcclosure(L, next_task, 1);
    lua_pushlightuserdata(L, crew);
    lua_pushcclosure(L, reply, 1);
    const bool failed = lua_pcall(L, 2, 0, 0) != LUA_OK;

    /* A worker that fails takes the others with it, or its task would be awaited for ever. */
    pthread_mutex_lock(&crew->lock);
    if (failed && !crew->dismissed)
        fprintf(stderr, "keyon: %s\n", lua_tostring(L, -1));
    crew->dismissed |= failed;
    crew->working--;
    pthread_cond_signal(&crew->replies.changed);
    pthread_mutex_unlock(&crew->lock);
    lua_close(L);
    return NULL;
}

static struct crew *check_crew(lua_State *L)
{
    struct crew *crew = luaL_checkudata(L, 1, "keyon.Crew");
    luaL_argcheck(L, crew->threads.items, 1, "the crew has been closed");
    return crew;
}

static int new_crew(lua_State *L)
{
    struct crew *crew = new_object(L, "keyon.Crew", sizeof *crew, 0);
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->tasks.changed, NULL);
    pthread_cond_init(&crew->replies.changed, NULL);
    crew->threads.items = allocate(0);
    return 1;
}

/* crew:hire(threads in all) starts as many of them as the system allows. */
static int hire(lua_State *L)
{
    struct crew *crew = check_crew(L);
    const size_t count = check_range(L, 2, 1, CPU_SETSIZE);
    int fault = 0;
    pthread_mutex_lock(&crew->lock);
    while (crew->threads.count < count && !fault) {
        fault = pthread_create(ARRAY_ADD(crew->threads, 1), NULL, work, crew);
        crew->threads.count -= fault != 0;
        crew->working += fault == 0;
    }
    pthread_mutex_unlock(&crew->lock);
    return crew->threads.count ? 0 : luaL_error(L, "cannot start a thread: %s", strerror(fault));
}

static int send_task(lua_State *L)
{
    struct crew *crew = check_crew(L);
    post(crew, &crew->tasks, check_bytes(L, 2));
    return 0;
}

static int receive(lua_State *L)
{
    struct crew *crew = check_crew(L);
    return collect(L, crew, &crew->replies);
}

static void free_queue(struct queue *queue)
{
    for (struct letter *letter; (letter = queue->first); free(letter))
        queue->first = letter->next;
    pthread_cond_destroy(&queue->changed);
}

static int close_crew(lua_State *L)
{
    struct crew *crew = luaL_checkudata(L, 1, "keyon.Crew");
    if (!crew->threads.items)
        return 0;
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    pthread_cond_broadcast(&crew->tasks.changed);
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 0; i < crew->threads.count; i++)
        pthread_join(crew->threads.items[i], NULL);
    free_queue(&crew->tasks);
    free_queue(&crew->replies);
    pthread_mutex_destroy(&crew->lock);
    free(crew->threads.items);
    crew->threads.items = NULL;
    return 0;
}

/* The processors that this process may run on. */
static int count_cores(lua_State *L)
{
    cpu_set_t cores;
    lua_pushinteger(L, sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1);
    return 1;
}

void open_workers(lua_State *L)
{
    static const luaL_Reg functions[] = { { "new_crew", new_crew },
                                          { "count_cores", count_cores },
                                          { NULL, NULL } };
    static const luaL_Reg methods[] = { { "hire", hire },
                                        { "send", send_task },
                                        { "receive", receive },
                                        { "close", close_crew },
                                        { NULL, NULL } };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "Crew", methods, close_crew);
}
