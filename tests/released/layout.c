/* Prints every offset, size and constant that a program compiles in from the released headers. */
#include <stdio.h>
#include <walkcheck/walkcheck.h>

#define VALUE(expression) printf(#expression " = %lld\n", (long long)(expression))
#define MEMBER(name)                                                                               \
    printf("%s." #name " at %zu, %zu bytes\n", tag, offsetof(owner, name),                         \
           sizeof(__typeof__(((owner *)0)->name)))
#define STRUCT(name, ...)                                                                          \
    do {                                                                                           \
        typedef struct name owner;                                                                 \
        const char *tag = #name;                                                                   \
        __VA_ARGS__;                                                                               \
    } while (0)

static void print_members(void)
{
    STRUCT(wk_target, MEMBER(size), MEMBER(word_size), MEMBER(name), MEMBER(elf_machine),
           MEMBER(big_endian), MEMBER(sp), MEMBER(fp), MEMBER(link), MEMBER(cfa_offset),
           MEMBER(code_mask), MEMBER(red_zone), MEMBER(saved_count), MEMBER(saved));
    STRUCT(wk_section, MEMBER(bytes), MEMBER(size), MEMBER(address));
    STRUCT(wk_module, MEMBER(size), MEMBER(name), MEMBER(path), MEMBER(file), MEMBER(file_size),
           MEMBER(bias), MEMBER(start), MEMBER(end), MEMBER(eh_frame), MEMBER(eh_frame_hdr),
           MEMBER(debug_frame), MEMBER(exidx));
    STRUCT(wk_function, MEMBER(name), MEMBER(start), MEMBER(end));
    STRUCT(wk_host, MEMBER(size), MEMBER(reg), MEMBER(read), MEMBER(read_word), MEMBER(load_word),
           MEMBER(stack_bounds), MEMBER(module), MEMBER(module_at), MEMBER(function_at),
           MEMBER(function_named), MEMBER(is_code), MEMBER(out_of_frames), MEMBER(view),
           MEMBER(hand_over), MEMBER(take_back));
    STRUCT(wk_snapshot, MEMBER(size), MEMBER(flags), MEMBER(host), MEMBER(target), MEMBER(pc),
           MEMBER(thread), MEMBER(generation), MEMBER(window), MEMBER(window_start),
           MEMBER(window_size), MEMBER(word_mask), MEMBER(reads_left), MEMBER(loaded),
           MEMBER(registers), MEMBER(view));
    STRUCT(wk_frame, MEMBER(pc), MEMBER(flags), MEMBER(known), MEMBER(sp), MEMBER(value),
           MEMBER(saved));
    STRUCT(wk_walk, MEMBER(frames), MEMBER(count), MEMBER(capacity), MEMBER(reason), MEMBER(guard),
           MEMBER(entry_count), MEMBER(guard_location), MEMBER(entries), MEMBER(packed),
           MEMBER(packed_limit), MEMBER(packed_end), MEMBER(packed_fp), MEMBER(pc_count),
           MEMBER(pcs));
    STRUCT(wk_setup, MEMBER(size), MEMBER(target), MEMBER(runtime), MEMBER(options), MEMBER(data),
           MEMBER(reason), MEMBER(program));
    STRUCT(wk_walker, MEMBER(abi), MEMBER(size), MEMBER(name), MEMBER(summary), MEMBER(runtimes),
           MEMBER(needs), MEMBER(features), MEMBER(data), MEMBER(open), MEMBER(walk),
           MEMBER(close));
    STRUCT(wk_shown_frame, MEMBER(pc), MEMBER(function), MEMBER(offset), MEMBER(has_value),
           MEMBER(value));
    STRUCT(wk_shown_stack, MEMBER(depth), MEMBER(first), MEMBER(count), MEMBER(frames));
    STRUCT(wk_finding, MEMBER(verdict), MEMBER(function), MEMBER(module), MEMBER(first),
           MEMBER(last), MEMBER(phase), MEMBER(count), MEMBER(step), MEMBER(expected),
           MEMBER(offset), MEMBER(address), MEMBER(instruction), MEMBER(detail),
           MEMBER(blamed_frame), MEMBER(difference), MEMBER(truth), MEMBER(walked), MEMBER(source),
           MEMBER(declared_rule), MEMBER(right_rule), MEMBER(at_fault), MEMBER(picture),
           MEMBER(baselined));
    STRUCT(wk_guard_finding, MEMBER(outcome), MEMBER(function), MEMBER(first), MEMBER(last),
           MEMBER(phase), MEMBER(count), MEMBER(step), MEMBER(expected), MEMBER(location),
           MEMBER(value), MEMBER(cause), MEMBER(picture), MEMBER(baselined));
    STRUCT(wk_decline, MEMBER(reason), MEMBER(count));
    STRUCT(wk_listed_instruction, MEMBER(function), MEMBER(offset), MEMBER(address), MEMBER(text),
           MEMBER(phase), MEMBER(verdicts));
    STRUCT(wk_function_coverage, MEMBER(function), MEMBER(module), MEMBER(instructions),
           MEMBER(checked), MEMBER(has_table), MEMBER(unreached));
    STRUCT(wk_run, MEMBER(input), MEMBER(arch), MEMBER(runtime), MEMBER(walker), MEMBER(status),
           MEMBER(reason), MEMBER(steps), MEMBER(checked), MEMBER(verdicts), MEMBER(sampled),
           MEMBER(guest_exited), MEMBER(guest_status), MEMBER(has_guard), MEMBER(guard),
           MEMBER(finding_count), MEMBER(findings), MEMBER(guard_finding_count),
           MEMBER(guard_findings), MEMBER(decline_count), MEMBER(declines), MEMBER(unmet_count),
           MEMBER(unmet), MEMBER(listing_count), MEMBER(listing), MEMBER(coverage_count),
           MEMBER(coverage), MEMBER(replay), MEMBER(order), MEMBER(scenario),
           MEMBER(unmatched_count), MEMBER(unmatched));
    STRUCT(wk_raw_code, MEMBER(size), MEMBER(name), MEMBER(arch), MEMBER(code), MEMBER(functions),
           MEMBER(function_count), MEMBER(eh_frame));
    STRUCT(wk_progress, MEMBER(programs), MEMBER(programs_done), MEMBER(walks));
}

static void print_constants(void)
{
    VALUE(WK_REG_NONE), VALUE(WK_REG_PC), VALUE(WK_REG_STATUS);
    VALUE(WK_GUARD_OFF);
    VALUE(WK_FRAME_SP), VALUE(WK_FRAME_VALUE);
    VALUE(WK_GUARD_NOT_RUN), VALUE(WK_GUARD_SILENT), VALUE(WK_GUARD_FIRED_ON_SLOT),
        VALUE(WK_GUARD_FIRED_ON_REGISTER);
    VALUE(WK_PACKED_PC), VALUE(WK_PACKED_SP), VALUE(WK_PACKED_FP), VALUE(WK_PACKED_MASK),
        VALUE(WK_PACKED_VALUES), VALUE(WK_PACKED_LONGEST), VALUE(WK_PACKED_PART);
    VALUE(WK_WALK_DONE), VALUE(WK_WALK_DECLINED), VALUE(WK_WALK_CRASHED), VALUE(WK_WALK_HUNG),
        VALUE(WK_WALK_WILD_READ), VALUE(WK_WALK_PACKED);
    VALUE(WK_NEEDS_FRAME_POINTERS), VALUE(WK_NEEDS_RIGHT_TABLES);
    VALUE(WK_HAS_GUARD), VALUE(WK_READS_TABLES);
    VALUE(WK_OPEN_READY), VALUE(WK_OPEN_NOT_APPLICABLE), VALUE(WK_OPEN_FAILED);
    VALUE(WK_EXACT), VALUE(WK_DECLINED), VALUE(WK_MISSING_FRAME), VALUE(WK_EXTRA_FRAME),
        VALUE(WK_WRONG_FRAME), VALUE(WK_TRUNCATED), VALUE(WK_WRONG_REGISTER), VALUE(WK_WILD_READ),
        VALUE(WK_CRASH), VALUE(WK_HANG);
    VALUE(WK_GUARD_NEEDED), VALUE(WK_GUARD_NEEDLESS), VALUE(WK_GUARD_FALSE_POSITIVE),
        VALUE(WK_GUARD_MISSED), VALUE(WK_GUARD_NONE);
    VALUE(WK_PHASE_UNKNOWN), VALUE(WK_PHASE_PROLOGUE), VALUE(WK_PHASE_BODY),
        VALUE(WK_PHASE_EPILOGUE);
    VALUE(WK_RUN_COMPLETE), VALUE(WK_RUN_INCOMPLETE), VALUE(WK_RUN_NOT_APPLICABLE);
    VALUE(WK_STATUS_OK), VALUE(WK_STATUS_FINDINGS), VALUE(WK_STATUS_BAD_INPUT),
        VALUE(WK_STATUS_INCOMPLETE);
    VALUE(WK_WALKER_ABI), VALUE(WK_MAX_SAVED), VALUE(WK_MAX_ENTRY_FRAMES),
        VALUE(WK_CACHED_REGISTERS), VALUE(WK_VERDICT_COUNT), VALUE(WK_GUARD_OUTCOME_COUNT),
        VALUE(WK_PHASE_COUNT);
}

int main(void)
{
    print_members();
    print_constants();
    /* These cannot grow: they lie in arrays or inside other structures. */
    VALUE(sizeof(struct wk_frame));
    VALUE(sizeof(struct wk_section));
    VALUE(sizeof(struct wk_function));
    VALUE(sizeof(struct wk_shown_stack));
    return 0;
}
