/* The reader of .pdata against llvm-readobj, at each instruction of each prologue, and against
 * execution for what that does not show. */
#include "support/command.h"
#include "support/table_files.h"

#include <strings.h>

#define MAX_STEPS 32
#define COLUMNS 96

/* A prologue, run forwards. Offsets count from the CFA. */
struct model {
    int64_t sp;
    int32_t base; /* of the CFA */
    int64_t base_offset;
    int64_t slots[COLUMNS]; /* 0 for none */
};

static int32_t column_named(const struct table_file *file, const char *name)
{
    const struct wk_arch *arch = wk_image_arch(file->image);
    for (uint32_t i = 0; i < arch->register_total; i++)
        if (strcasecmp(arch->registers[i].name, name) == 0)
            return arch->registers[i].dwarf;
    assert_true(strcmp(name, "lr") == 0 || strcmp(name, "fp") == 0);
    return name[0] == 'l' ? 30 : 29;
}

static void compare(struct table_file *file, uint64_t address, const struct model *model,
                    const char *step)
{
    const struct wk_rule *rule = wk_rule_at(file->tables, &file->guest.snapshot, address);
    assert_non_null(rule);
    const bool from_sp = model->base == file->guest.snapshot.target->sp;
    bool agrees = rule->cfa.reg == model->base &&
                  rule->cfa.offset == -(from_sp ? model->sp : model->base_offset);
    for (int32_t column = 0; column < COLUMNS; column++) {
        const struct wk_location place = column == rule->return_address.column
                                             ? rule->return_address
                                             : wk_rule_column(rule, column);
        const int64_t origin = place.kind == WK_LOCATION_AT_REGISTER ? model->sp : 0;
        agrees &= model->slots[column] == (place.kind ? origin + place.offset : 0);
    }
    if (!agrees)
        fail_msg("after `%s`: %s", step, rule_text_in(file, address));
}

/* Returns where in the function its instruction ends. */
static uint64_t run_x64(const struct table_file *file, const char *step, size_t index,
                        struct model *model)
{
    char name[8] = "";
    const char *reg = strstr(step, "reg=");
    const int32_t column =
        reg && sscanf(reg, "reg=%7[A-Z0-9]", name) ? column_named(file, name) : 0;
    const int64_t number = strtol(strrchr(step, '=') + 1, NULL, 0);
    if (strstr(step, "PUSH_NONVOL"))
        model->slots[column] = model->sp -= 8;
    else if (strstr(step, "ALLOC_"))
        model->sp -= number;
    else if (strstr(step, "SAVE_"))
        model->slots[column] = model->sp + number;
    else
        model->base = column, model->base_offset = model->sp + number;
    return strtoul(step, NULL, 16);
}

static uint64_t run_arm64(const struct table_file *file, const char *step, size_t index,
                          struct model *model)
{
    step = strchr(step, ';') ? strchr(step, ';') + 2 : step + strspn(step, " ");
    const int64_t number = strchr(step, '#') ? strtol(strchr(step, '#') + 1, NULL, 10) : 0;
    char names[2][8];
    const int count = sscanf(step, "st%*c %7[^,], %7[a-z0-9]", names[0], names[1]);
    if (strncmp(step, "sub", 3) == 0 || strchr(step, '!'))
        model->sp -= labs(number);
    else if (count <= 0 && strcmp(step, "nop") != 0)
        model->base = 29, model->base_offset = model->sp + number;
    for (int i = 0; i < count; i++)
        if (column_named(file, names[i]) >= 19) /* arguments are stored, and not restored */
            model->slots[column_named(file, names[i])] =
                model->sp + (number < 0 ? 0 : number) + 8 * i;
    return 4 * (index + 1);
}

/* Returns the number of functions. Their steps are listed last first. */
static size_t compare_with_readobj(const char *object, bool is_x64)
{
    need_program("llvm-readobj");
    struct table_file file = open_table_file(object, &wk_pdata_format);
    char *rest = must_run("llvm-readobj --unwind %s", object);
    size_t functions = 0;
    char name[64];
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        sscanf(line, is_x64 ? " StartAddress: %63s" : " Function: %63s", name);
        if (!strstr(line, is_x64 ? "UnwindCodes [" : "Prologue ["))
            continue;
        const char *steps[MAX_STEPS];
        size_t count = 0;
        while ((line = strtok_r(rest, "\n", &rest)) && line[strspn(line, " ")] != ']' &&
               !strstr(line, " end"))
            steps[count++] = line;
        struct model model = {.sp = is_x64 ? -8 : 0,
                              .base = file.guest.snapshot.target->sp,
                              .slots[16] = is_x64 ? -8 : 0};
        compare(&file, start_of(&file, name), &model, name);
        for (size_t i = 0; i < count; i++) {
            const char *step = steps[count - 1 - i];
            /* save_next stands for the pair after the one before. */
            if (strstr(step, "next")) {
                int32_t last = 28;
                while (!model.slots[last])
                    last--;
                step = text_of("stp x%d, x%d, [sp, #%ld]", last + 1, last + 2,
                               (long)(model.slots[last] + 8 - model.sp));
            }
            const uint64_t end = (is_x64 ? run_x64 : run_arm64)(&file, step, i, &model);
            compare(&file, start_of(&file, name) + end, &model, text_of("%s: %s", name, step));
        }
        functions++;
    }
    close_table_file(&file);
    return functions;
}

static void compiled_prologues_are_as_readobj_has_them(void **state)
{
    assert_int_equal(
        compare_with_readobj(foreign_object("windows-x64", "-O2 " FRAMES_SOURCE), true), 18);
    assert_int_equal(
        compare_with_readobj(foreign_object("windows-arm64", "-O2 " FRAMES_SOURCE), false), 18);
}

/* llvm-readobj 14 knows neither a signed return address nor x19 paired with lr. */
static void packed_entries_are_as_readobj_has_them(void **state)
{
    static const uint32_t frame_sizes[] = {13, 40, 300};
    const char *path = scratch_path("packed.s");
    FILE *source = fopen(path, "w");
    size_t count = 0;
    for (uint32_t fields = 0; fields < 1024; fields++) {
        const uint32_t doubles = fields & 7, integers = fields >> 3 & 15, chain = fields >> 8;
        if (integers > 10 || chain == 2 || (integers == 1 && chain == 1) ||
            (doubles > 2 && doubles < 7))
            continue;
        const uint32_t size = frame_sizes[count++ % 3] + (fields >> 7 & 1);
        fprintf(
            source,
            ".text; .globl f%u; f%u: .fill 64, 4; .section .pdata, \"dr\"; .rva f%u; .long %u\n",
            fields, fields, fields, 1 | 64 << 2 | fields << 13 | size << 23);
    }
    fclose(source);
    assert_int_equal(compare_with_readobj(foreign_object("windows-arm64", path), false), count);
}

/* Where the walker goes wrong under `--call f`, as "f+first..last ...". */
static const char *faults_of(const char *target, const char *source)
{
    const char *object =
        foreign_object(target, scratch_file("f.s", text_of(".globl f; f:\n%s\n", source)));
    return query(text_of("run %s --call f", object),
                 ".runs[] | if .status == \"complete\" then . else error(.reason) end"
                 " | .findings | group_by(.function) | map(\"\\(.[0].function)+\\(map(.first) | "
                 "min)..\\(map(.last) | max)\") | join(\" \")");
}

#define X64_FRAME                                                                                  \
    ".seh_proc f; push %rbx; .seh_pushreg %rbx; sub $32, %rsp; .seh_stackalloc 32; "               \
    ".seh_endprologue; xor %ebx, %ebx;"
#define X64_TAIL "; .seh_endproc; .globl g; g: ret"

static void an_epilogue_must_have_a_form_that_windows_knows(void **state)
{
    const char *const cases[][2] = {
        {X64_FRAME "add $32, %rsp; pop %rbx; rep ret" X64_TAIL, ""},
        {X64_FRAME "add $32, %rsp; pop %rbx; jmp g" X64_TAIL, ""},
        {X64_FRAME "lea g(%rip), %rax; add $32, %rsp; pop %rbx; rex64 jmp *%rax" X64_TAIL, ""},
        {X64_FRAME "jmp 1f; nop; 1: add $32, %rsp; pop %rbx; ret" X64_TAIL, ""},
        {X64_FRAME "lea g(%rip), %rax; add $32, %rsp; pop %rbx; jmp *%rax" X64_TAIL, "f+18..19"},
        {X64_FRAME "add $32, %rsp; nop; pop %rbx; ret" X64_TAIL, "f+11..11"},
        {".seh_proc f; push %r12; .seh_pushreg %r12; sub $4096, %rsp; .seh_stackalloc 4096; lea "
         "16(%rsp), %r12;"
         ".seh_setframe %r12, 16; .seh_endprologue; push %rax; lea 4080(%r12), %rsp; pop %r12; "
         "ret; .seh_endproc",
         ""},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++)
        assert_string_equal(faults_of("windows-x64", cases[i][0]), cases[i][1]);
}

static void chained_entries_and_far_slots_are_followed(void **state)
{
    assert_string_equal(faults_of("windows-x64",
                                  ".seh_proc f; push %rbx; .seh_pushreg %rbx; sub $2000000, %rsp; "
                                  ".seh_stackalloc 2000000; .seh_endprologue;"
                                  "xor %ebx, %ebx; jmp 1f; 1: .seh_startchained; mov %rsi, "
                                  "1500000(%rsp); .seh_savereg %rsi, 1500000;"
                                  "movaps %xmm15, 1600000(%rsp); .seh_savexmm %xmm15, 1600000; "
                                  ".seh_endprologue; xor %esi, %esi; xorps %xmm15, %xmm15;"
                                  "call g; mov 1500000(%rsp), %rsi; movaps 1600000(%rsp), %xmm15; "
                                  "add $2000000, %rsp; pop %rbx; ret; .seh_endchained" X64_TAIL),
                        "");
}

/* Two epilogues of four bytes, at 15 and at 23, of a function that ends at 27. The call takes the
 * second. */
static const char *faults_with_epilogues(const char *codes)
{
    return faults_of(
        "windows-x64",
        text_of(
            "push %%rbx; push %%r12; sub $40, %%rsp; test %%ecx, %%ecx; jz 1f;"
            "add $40, %%rsp; pop %%r12; pop %%rbx; ret;"
            "1: add $40, %%rsp; pop %%r12; pop %%rbx; ret; .Lend:\n"
            ".section .xdata, \"dr\"; x: .byte 2, 7, 5, 0, %s, 7, 0x42, 3, 0xc0, 1, 0x30, 0, 0\n"
            ".section .pdata, \"dr\"; .rva f, .Lend, x",
            codes));
}

static void version_2_has_only_the_epilogues_that_it_lists(void **state)
{
    assert_string_equal(faults_with_epilogues("4, 0x16, 12, 0x06"), "");
    assert_string_equal(faults_with_epilogues("4, 0x06, 4, 0x06"), "");
    assert_string_equal(faults_with_epilogues("4, 0x06, 12, 0x06"), "f+23..26");
    assert_string_equal(faults_with_epilogues("8, 0x16, 0, 0x06"), "f+19..25");
}

/* Windows looks up a return address as it is, so here it finds the leaf that follows. */
static void a_call_may_not_end_an_entry_on_x64(void **state)
{
    const char *source = "%s call g; %s .seh_endproc; .globl g; g: mov $60, %%eax; syscall";
    assert_string_equal(faults_of("windows-x64", text_of(source, X64_FRAME, "int3;")), "");
    assert_string_equal(faults_of("windows-x64", text_of(source, X64_FRAME, "")), "f+7..7");
}

static void the_packed_forms_that_readobj_lacks_are_followed(void **state)
{
    const char *const cases[][2] = {
        {"hint 27; stp x29, x30, [sp, -32]!; mov x29, sp; bl g; ldp x29, x30, [sp], 32; hint 31; "
         "ret",
         "1 | 7 << 2 | 2 << 21 | 2 << 23"},
        {"sub sp, sp, 16; stp x19, x30, [sp]; mov x19, 0; bl g; ldp x19, x30, [sp]; add sp, sp, "
         "16; ret",
         "1 | 7 << 2 | 1 << 16 | 1 << 21 | 1 << 23"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++)
        assert_string_equal(
            faults_of("windows-arm64",
                      text_of("%s; .globl g; g: ret; .section .pdata, \"dr\"; .rva f; .long %s",
                              cases[i][0], cases[i][1])),
            "");
}

/* save_any_reg of q8 and q9 with write-back, then of x19; an end of the part; and its parent's
 * save_fplr_x. */
static void arm64_fragments_and_any_register_are_read(void **state)
{
    const char *source =
        ".globl f; f: .fill 8, 4; .section .xdata, \"dr\"; x: .long 8 | 3 << 27;"
        ".byte 0xe7, 0x13, 0x04, 0xe7, 0x68, 0x82, 0xe5, 0x81, 0xe4, 0xe3, 0xe3, 0xe3;"
        ".section .pdata, \"dr\"; .rva f; .rva x\n";
    struct table_file file = open_table_file(
        foreign_object("windows-arm64", scratch_file("any.s", source)), &wk_pdata_format);
    assert_string_equal(rule_text_in(&file, start_of(&file, "f")),
                        "CFA = sp+16, ra = [CFA-8], x29 = [CFA-16]");
    assert_string_equal(
        rule_text_in(&file, start_of(&file, "f") + 8),
        "CFA = sp+64, ra = [CFA-8], x19 = [CFA-32], d8 = [CFA-64], d9 = [CFA-48], x29 = [CFA-16]");
    close_table_file(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiled_prologues_are_as_readobj_has_them),
        cmocka_unit_test(packed_entries_are_as_readobj_has_them),
        cmocka_unit_test(an_epilogue_must_have_a_form_that_windows_knows),
        cmocka_unit_test(chained_entries_and_far_slots_are_followed),
        cmocka_unit_test(version_2_has_only_the_epilogues_that_it_lists),
        cmocka_unit_test(a_call_may_not_end_an_entry_on_x64),
        cmocka_unit_test(the_packed_forms_that_readobj_lacks_are_followed),
        cmocka_unit_test(arm64_fragments_and_any_register_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
