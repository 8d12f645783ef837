/* Each expected stack is read off the program's text. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/test.h"

struct flow {
    const char *name;
    const char *arch;
    const char *source;
    const char *stacks;
};

static const struct flow flows[] = {
    {"recursion returning to one address", "x64",
     "func main; mov $2,%edi; call f; call probe; ret; endfunc main\n"
     "func f; dec %edi; js 1f; call f; 2: ret; 1: call probe; jmp 2b; endfunc f",
     "probe<f<f<f<main<_start; probe<main<_start"},
    {"tail calls", "x64",
     "func main; call f; ret; endfunc main\n"
     "func f; lea g(%rip),%rax; jmp *%rax; endfunc f\n"
     "func g; call probe; jmp probe; endfunc g",
     "probe<g<main<_start; probe<main<_start"},
    {"a call that only reads pc", "ia32",
     "func main; call 1f; 1: pop %eax; call probe; ret; endfunc main", "probe<main<_start"},
    {"a call over data", "ia32",
     "func main; call 1f; .ascii \"text\"; 1: pop %eax; call probe; ret; endfunc main",
     "probe<main<_start"},
    {"a noreturn call that its callee follows", "x64",
     "func main; nop; nop; nop; call f; endfunc main\n"
     "func f; call probe; mov $60,%eax; syscall; endfunc f",
     "probe<f<main<_start"},
    {"a callee that pops its argument", "ia32",
     "func main; push $0; call f; call probe; ret; endfunc main\nfunc f; ret $4; endfunc f",
     "probe<main<_start"},
    {"a retpoline and a return thunk", "x64",
     "func main; lea f(%rip),%rax; call thunk; call probe; ret; endfunc main\n"
     "func thunk; call 2f; 1: pause; lfence; jmp 1b; 2: mov %rax,(%rsp); ret; endfunc thunk\n"
     "func f; call probe; call 2f; 1: pause; lfence; jmp 1b; 2: lea 8(%rsp),%rsp; ret; endfunc f",
     "probe<f<main<_start; probe<main<_start"},
    {"a long jump to below the sp of later calls", "ia32",
     "func main; sub $32,%esp; call set; add $32,%esp; test %eax,%eax; jnz 1f; call f\n"
     "1: call probe; ret; endfunc main\n"
     "func set; mov (%esp),%esi; lea 4(%esp),%edi; xor %eax,%eax; ret; endfunc set\n"
     "func f; call jump; endfunc f\n"
     "func jump; mov $1,%eax; mov %edi,%esp; jmp *%esi; endfunc jump",
     "probe<main<_start"},
    {"an exception caught by the middle of three activations", "arm64",
     "func main; stp x29,x30,[sp,-16]!; mov x0,2; bl f; ldp x29,x30,[sp],16; ret; endfunc main\n"
     "func f; stp x29,x30,[sp,-16]!; cmp x0,1; b.ne 1f; mov x9,sp; 1: subs x0,x0,1; b.mi 2f\n"
     "bl f; 3: ldp x29,x30,[sp],16; ret; 2: bl throw; udf 0; pad: bl probe; b 3b; endfunc f\n"
     "func throw; mov sp,x9; adr x1,pad; br x1; endfunc throw",
     "probe<f<f<main<_start"},
    {"a jump table in a frameless recursive call", "arm64",
     "func main; stp x29,x30,[sp,-16]!; mov x0,1; bl f; ldp x29,x30,[sp],16; ret; endfunc main\n"
     "func f; adr x1,1f; br x1; udf 0; 1: stp x29,x30,[sp,-16]!; cbz x0,2f; mov x0,0; bl f; b 3f\n"
     "2: bl probe; 3: ldp x29,x30,[sp],16; ret; endfunc f",
     "probe<f<f<main<_start"},
    {"two stacks that switch at one place", "x64",
     "func main; lea top-8(%rip),%rbx; lea fiber(%rip),%rax; mov %rax,(%rbx)\n"
     "call yield; call probe; call yield; call probe; ret; endfunc main\n"
     "func yield; call switch; ret; endfunc yield\n"
     "func switch; xchg %rbx,%rsp; ret; endfunc switch\n"
     "func fiber; 1: call probe; call yield; jmp 1b; endfunc fiber\n"
     ".bss; .space 4096; top: .space 8",
     "probe<fiber; probe<main<_start; probe<fiber; probe<main<_start"},
    {"a resolver that tail-calls for its stub", "arm64",
     "func main; stp x29,x30,[sp,-16]!; bl stub; ldp x29,x30,[sp],16; ret; endfunc main\n"
     "func stub; mov x15,x30; bl resolve; endfunc stub\n"
     "func resolve; mov x30,x15; adr x16,probe; br x16; endfunc resolve",
     "probe<main<_start"},
    {"conditions that fail", "arm",
     "func main; push {r4,lr}; cmp r0,r0; blne f; popne {r4,pc}; bleq f; pop {r4,pc}; endfunc "
     "main\n"
     "func f; bxne lr; b probe; endfunc f",
     "probe<main<_start"},
    {"a call made of a move and a jump", "arm",
     "func main; push {r4,lr}; ldr r3,=probe; mov lr,pc; bx r3; pop {r4,pc}; .ltorg; endfunc main",
     "probe<main<_start"},
    {"a far jump made with bl", "thumb",
     "func main; push {r4,lr}; bl 1f; udf 0; 1: bl probe; pop {r4,pc}; endfunc main",
     "probe<main<_start"},
    {"a helper that returns past a table", "thumb",
     "func main; push {r4,lr}; bl case; udf 0; bl probe; pop {r4,pc}; endfunc main\n"
     "func case; add lr,lr,#2; bx lr; endfunc case",
     "probe<main<_start"},
    {"an overwritten return slot", "x64",
     "func main; call f; ret; endfunc main\n"
     "func f; lea probe(%rip),%rax; mov %rax,(%rsp); nop; ret; endfunc f",
     "probe<_start"},
    {"an overwritten link register", "arm64",
     "func main; stp x29,x30,[sp,-16]!; bl f; udf 0; 1: bl probe; ldp x29,x30,[sp],16; ret\n"
     "endfunc main\nfunc f; adr x30,1b; nop; ret; endfunc f",
     "probe<main<_start"},
};

static void follows(void **state)
{
    const struct flow *flow = *state;
    const char *path = guest_from_assembly(flow->arch, flow->source);
    struct wk_run *run = check_guest(path, wk_builtin_named("cfi"), (struct wk_settings){0});
    if (run->status != WK_RUN_COMPLETE)
        fail_msg("%s", run->reason);
    assert_int_equal(run->partly_judged, 0);
    assert_string_equal(stacks_at_probe(path), flow->stacks);
    wk_run_destroy(run);
}

int main(void)
{
    struct CMUnitTest tests[WK_COUNT(flows)];
    for (size_t i = 0; i < WK_COUNT(flows); i++)
        tests[i] = (struct CMUnitTest){flows[i].name, follows, NULL, NULL, (void *)&flows[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
