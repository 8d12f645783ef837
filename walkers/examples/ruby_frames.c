/* A Ruby extension that puts rb_profile_frames under test. Call and return events give the truth,
 * and a frame's id is a hash of its name. docs/your-vm.md builds and runs it.
 *
 * watch(:name, argument) calls a method under test, and must be called from the top level.
 * probe is a C method that does nothing. */
#include <ruby.h>
#include <ruby/debug.h>
#include <walkcheck/marks.h>

#define MAX_FRAMES 256
#define EVENTS (RUBY_EVENT_CALL | RUBY_EVENT_RETURN | RUBY_EVENT_C_CALL | RUBY_EVENT_C_RETURN)

static uintptr_t id_of(const char *name, size_t length)
{
    uintptr_t hash = 1;
    while (length--)
        hash = hash * 31 + (unsigned char)*name++;
    return hash;
}

/* The walker: --walker guest:profile_frames */
size_t profile_frames(void *ucontext, uintptr_t *ids, size_t max)
{
    (void)ucontext;
    VALUE frames[MAX_FRAMES];
    int lines[MAX_FRAMES];
    const int count = rb_profile_frames(0, max < MAX_FRAMES ? (int)max : MAX_FRAMES, frames, lines);
    for (int i = 0; i < count; i++) {
        VALUE name = rb_profile_frame_method_name(frames[i]);
        if (NIL_P(name))
            name = rb_profile_frame_label(frames[i]);
        ids[i] = NIL_P(name) ? 0 : id_of(RSTRING_PTR(name), (size_t)RSTRING_LEN(name));
    }
    return (size_t)count;
}

/* The same without a second <main>, which spoils every walk and so hides other faults. */
size_t profile_frames_one_main(void *ucontext, uintptr_t *ids, size_t max)
{
    const size_t count = profile_frames(ucontext, ids, max);
    return count > 1 && ids[count - 1] == ids[count - 2] ? count - 1 : count;
}

static void enter(const char *name)
{
    wk_mark_enter(id_of(name, strlen(name)), name);
}

/* Here the VM stands still, so only one answer is right. --only can select these by name. */
#define STILL_POINT(name)                                                                          \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        __asm__ volatile("" : : "r"(#name) : "memory");                                            \
    }
STILL_POINT(in_call_hook)
STILL_POINT(in_c_call_hook)
STILL_POINT(in_c_method)

static void hold_still(void (*point)(void))
{
    wk_mark_settle();
    point();
    wk_mark_drift();
}

static void on_event(VALUE trace, void *data)
{
    (void)data;
    rb_trace_arg_t *details = rb_tracearg_from_tracepoint(trace);
    const rb_event_flag_t event = rb_tracearg_event_flag(details);
    if (event & (RUBY_EVENT_CALL | RUBY_EVENT_C_CALL)) {
        enter(rb_id2name(rb_sym2id(rb_tracearg_method_id(details))));
        hold_still(event & RUBY_EVENT_CALL ? in_call_hook : in_c_call_hook);
    } else {
        wk_mark_leave();
        wk_mark_drift();
    }
}

static VALUE probe(VALUE self)
{
    hold_still(in_c_method);
    return self;
}

/* For --within. */
__attribute__((noinline)) VALUE watched(VALUE self, ID method, VALUE argument)
{
    wk_mark_drift();
    const VALUE result = rb_funcallv(self, method, 1, &argument);
    wk_mark_settle();
    return result;
}

static VALUE watch(VALUE self, VALUE method, VALUE argument)
{
    enter("<main>");
    enter("watch");
    wk_mark_settle();
    const VALUE trace = rb_tracepoint_new(Qnil, EVENTS, on_event, NULL);
    rb_tracepoint_enable(trace);
    const VALUE result = watched(self, rb_to_id(method), argument);
    rb_tracepoint_disable(trace);
    wk_mark_leave();
    wk_mark_leave();
    return result;
}

void Init_ruby_frames(void)
{
    rb_define_global_function("watch", watch, 2);
    rb_define_global_function("probe", probe, 0);
}
