/* System calls that start, end and wake threads. */
#include "machine/linux/clock.h"
#include "machine/linux/scheduler.h"

#include <linux/futex.h>
#include <linux/prctl.h>
#include <sched.h>

#define MAX_ROBUST_LOCKS 2048

struct clone_request {
    uint64_t flags;
    uint64_t sp;
    uint64_t id_for_parent, id_for_child; /* addresses */
    uint64_t tls;
};

static int64_t call_as(const char *name, struct wk_machine *machine, const uint64_t *arguments)
{
    return wk_call_handler_named(name)->handle(machine, arguments);
}

static void store_id(struct wk_machine *machine, uint64_t address, uint64_t id)
{
    wk_integers_out(machine, address, &id, 1, 4);
}

/* On ia32 the kernel is given a segment's description: its entry in the table, then its base. */
static int64_t read_thread_pointer(struct wk_machine *machine, uint64_t given, uint64_t *pointer)
{
    *pointer = given;
    return machine->process->abi->uses_kernel_page
               ? wk_integers_in(machine, given + 4, pointer, 1, 4)
               : 0;
}

static int64_t start_thread(struct wk_machine *machine, struct clone_request request)
{
    struct wk_process *process = machine->process;
    const struct wk_linux_thread *parent = process->thread;
    if ((request.flags & (CLONE_VM | CLONE_THREAD | CLONE_VFORK)) != (CLONE_VM | CLONE_THREAD))
        return call_as("fork", machine, NULL);
    if (wk_machine_is_probe(machine))
        return -EAGAIN;
    if (process->threads.count == WK_MAX_THREADS) {
        wk_machine_give_up(machine, machine->trap.pc, "the guest passed the limit of %d threads",
                           WK_MAX_THREADS);
        return -EAGAIN;
    }
    uint64_t thread_pointer = 0;
    if (request.flags & CLONE_SETTLS && read_thread_pointer(machine, request.tls, &thread_pointer))
        return -EFAULT;
    struct wk_linux_thread *child = wk_thread_create(process);
    memcpy(child->name, parent->name, sizeof child->name);
    child->call = (struct wk_system_call){.next_pc = parent->call.next_pc, .owes_result = true};
    child->registers = wk_emulator_save(machine->emulator);
    child->resume = machine->resume;
    child->is_new = true;
    child->first_sp = request.sp;
    child->thread_pointer = thread_pointer;
    child->blocked = parent->blocked;
    if (request.flags & CLONE_CHILD_CLEARTID)
        child->id_to_clear = request.id_for_child;
    if (request.flags & CLONE_CHILD_SETTID)
        store_id(machine, request.id_for_child, child->id);
    if (request.flags & CLONE_PARENT_SETTID)
        store_id(machine, request.id_for_parent, child->id);
    return child->id;
}

static int64_t call_clone(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_linux_abi *abi = machine->process->abi;
    return start_thread(
        machine, (struct clone_request){.flags = arguments[abi->clone_flags_argument],
                                        .sp = arguments[!abi->clone_flags_argument],
                                        .id_for_parent = arguments[2],
                                        .id_for_child = arguments[abi->clone_ends_with_tls ? 3 : 4],
                                        .tls = arguments[abi->clone_ends_with_tls ? 4 : 3]});
}

static int64_t call_clone3(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        FLAGS,
        PIDFD,
        CHILD_ID,
        PARENT_ID,
        EXIT_SIGNAL,
        STACK,
        STACK_SIZE,
        TLS,
        FIELDS
    };
    uint64_t fields[FIELDS];
    if (wk_integers_in(machine, arguments[0], fields, FIELDS, 8))
        return -EFAULT;
    return start_thread(machine,
                        (struct clone_request){fields[FLAGS], fields[STACK] + fields[STACK_SIZE],
                                               fields[PARENT_ID], fields[CHILD_ID], fields[TLS]});
}

/* The one that has waited longest; NULL if none does. */
static struct wk_system_call *first_waiter(const struct wk_process *process, uint64_t futex,
                                           uint32_t bits)
{
    struct wk_system_call *first = NULL;
    WK_EACH (thread, &process->threads) {
        struct wk_system_call *call = &(*thread)->call;
        if (call->waits == WK_WAITS_FOR_FUTEX && call->futex == futex && call->futex_bits & bits &&
            !call->is_woken && (!first || call->started < first->started))
            first = call;
    }
    return first;
}

static int64_t wake(const struct wk_process *process, uint64_t futex, uint32_t bits, uint32_t most)
{
    int64_t count = 0;
    for (struct wk_system_call *call; count < most && (call = first_waiter(process, futex, bits));
         count++)
        call->is_woken = true;
    return count;
}

static int64_t expect(struct wk_machine *machine, uint64_t futex, uint64_t expected)
{
    uint64_t value;
    if (wk_integers_in(machine, futex, &value, 1, 4))
        return -EFAULT;
    return value == (uint32_t)expected ? 0 : -EAGAIN;
}

static int64_t wait_on(struct wk_machine *machine, const uint64_t *arguments, uint32_t bits,
                       bool is_absolute)
{
    struct wk_system_call *call = &machine->process->thread->call;
    if (call->is_woken)
        return 0;
    if (!call->has_waited) {
        int64_t status = wk_deadline_in(machine, arguments[3], is_absolute, &call->deadline);
        status = status ? status : expect(machine, arguments[0], arguments[2]);
        if (status)
            return status;
        call->futex = arguments[0];
        call->futex_bits = bits;
        call->may_restart = !arguments[3];
    }
    return wk_wait(machine, WK_WAITS_FOR_FUTEX, call->deadline, -ETIMEDOUT);
}

static int64_t requeue(const struct wk_process *process, const uint64_t *arguments)
{
    int64_t count = wake(process, arguments[0], UINT32_MAX, (uint32_t)arguments[2]);
    struct wk_system_call *call;
    for (uint32_t left = (uint32_t)arguments[3];
         left && arguments[4] != arguments[0] &&
         (call = first_waiter(process, arguments[0], UINT32_MAX));
         left--, count++)
        call->futex = arguments[4];
    return count;
}

static int64_t call_futex(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_process *process = machine->process;
    switch ((uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return wait_on(machine, arguments, UINT32_MAX, false);
    case FUTEX_WAIT_BITSET:
        return wait_on(machine, arguments, (uint32_t)arguments[5], true);
    case FUTEX_WAKE:
        return wake(process, arguments[0], UINT32_MAX, (uint32_t)arguments[2]);
    case FUTEX_WAKE_BITSET:
        return wake(process, arguments[0], (uint32_t)arguments[5], (uint32_t)arguments[2]);
    case FUTEX_REQUEUE:
        return requeue(process, arguments);
    case FUTEX_CMP_REQUEUE: {
        const int64_t status = expect(machine, arguments[0], arguments[5]);
        return status ? status : requeue(process, arguments);
    }
    default:
        return -ENOSYS;
    }
}

/* The list's head is its first link, then the distance from a link to its futex. */
static void abandon_robust_locks(struct wk_machine *machine, const struct wk_linux_thread *thread)
{
    const uint32_t word = wk_word_size(machine);
    uint64_t head[2];
    if (!thread->robust_list || wk_integers_in(machine, thread->robust_list, head, 2, word))
        return;
    uint64_t link = head[0] & ~(uint64_t)1;
    for (int i = 0; i < MAX_ROBUST_LOCKS && link != thread->robust_list;
         i++, link &= ~(uint64_t)1) {
        const uint64_t futex = word == 4 ? (uint32_t)(link + head[1]) : link + head[1];
        uint64_t value;
        if (wk_integers_in(machine, futex, &value, 1, 4) ||
            wk_integers_in(machine, link, &link, 1, word))
            return;
        if ((value & FUTEX_TID_MASK) == thread->id) {
            store_id(machine, futex, (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
            wake(machine->process, futex, UINT32_MAX, 1);
        }
    }
}

static int64_t call_exit(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    struct wk_linux_thread *thread = process->thread;
    if (process->threads.count == 1)
        return call_as("exit_group", machine, arguments);
    thread->has_ended = true;
    abandon_robust_locks(machine, thread);
    if (thread->id_to_clear) {
        store_id(machine, thread->id_to_clear, 0);
        wake(process, thread->id_to_clear, UINT32_MAX, 1);
    }
    return 0;
}

static int64_t call_gettid(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    return machine->process->thread->id;
}

static int64_t call_set_tid_address(struct wk_machine *machine, const uint64_t *arguments)
{
    machine->process->thread->id_to_clear = arguments[0];
    return machine->process->thread->id;
}

static int64_t call_set_robust_list(struct wk_machine *machine, const uint64_t *arguments)
{
    machine->process->thread->robust_list = arguments[0];
    return 0;
}

static int64_t call_sched_yield(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    machine->process->turn_ends = 0;
    return 0;
}

static int64_t call_set_tls(struct wk_machine *machine, const uint64_t *arguments)
{
    uint64_t *pointer = &machine->process->thread->thread_pointer;
    if (read_thread_pointer(machine, arguments[0], pointer))
        return -EFAULT;
    wk_emulator_set_thread_pointer(machine->emulator, *pointer);
    return 0;
}

static int64_t call_set_thread_area(struct wk_machine *machine, const uint64_t *arguments)
{
    store_id(machine, arguments[0], WK_LINUX_THREAD_ENTRY);
    return call_set_tls(machine, arguments);
}

static int64_t call_arch_prctl(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        SET_GS = 0x1001,
        SET_FS,
        GET_FS,
        GET_GS,
        FS_BASE = 58,
        GS_BASE = 59
    };
    const int32_t base = arguments[0] == SET_FS || arguments[0] == GET_FS ? FS_BASE : GS_BASE;
    if (arguments[0] == GET_FS || arguments[0] == GET_GS)
        return wk_integers_out(machine, arguments[1],
                               (const uint64_t[]){wk_machine_get(machine, base)}, 1, 8);
    if (arguments[0] != SET_FS && arguments[0] != SET_GS)
        return -EINVAL;
    wk_machine_set(machine, base, arguments[1]);
    return 0;
}

static int64_t call_prctl(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_linux_thread *thread = machine->process->thread;
    if (arguments[0] == PR_GET_NAME)
        return wk_copy_out(machine, arguments[1], thread->name, sizeof thread->name);
    if (arguments[0] != PR_SET_NAME)
        return -EINVAL;
    memset(thread->name, 0, sizeof thread->name);
    for (size_t i = 0; i < sizeof thread->name - 1 && (!i || thread->name[i - 1]); i++)
        if (wk_copy_in(machine, arguments[1] + i, &thread->name[i], 1))
            return -EFAULT;
    return 0;
}

const struct wk_call_handler wk_thread_calls[] = {
    {"clone", call_clone},
    {"clone3", call_clone3},
    {"exit", call_exit},
    {"futex", call_futex},
    {"gettid", call_gettid},
    {"set_tid_address", call_set_tid_address},
    {"set_robust_list", call_set_robust_list},
    {"sched_yield", call_sched_yield},
    {"set_tls", call_set_tls},
    {"set_thread_area", call_set_thread_area},
    {"arch_prctl", call_arch_prctl},
    {"prctl", call_prctl},
    {NULL, NULL},
};
