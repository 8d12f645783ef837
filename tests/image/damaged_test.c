/* Cut and scrambled ELF files get one line, or a run; the sanitizers watch for the rest. */
#include "base/file.h"
#include "base/random.h"
#include "builtin.h"
#include "result/run.h"
#include "support/linux.h"

#include <elf.h>

#define DEFAULT_ROUNDS 150

struct specimen {
    uint8_t *bytes;
    size_t size;
};

static struct specimen specimen_for(const char *target)
{
    const char *source =
        scratch_file("small.c", "volatile int sink;\nvoid __aeabi_unwind_cpp_pr0(void) {}\n"
                                "void __aeabi_unwind_cpp_pr1(void) {}\n"
                                "__attribute__((noinline)) void leaf(void) { sink++; }\n"
                                "void _start(void) { for (;;) leaf(); }\n");
    const char *path =
        cross_compile(target, source, "-static -nostdlib -fno-pic -Wl,-N,-e,_start,--eh-frame-hdr");
    struct wk_error error;
    struct specimen specimen;
    specimen.bytes = wk_read_file(path, SIZE_MAX, &specimen.size, &error);
    assert_non_null(specimen.bytes);
    return specimen;
}

/* NULL if the file ran. */
static const char *refusal_of(const uint8_t *bytes, size_t size)
{
    struct wk_error error = {""};
    struct wk_image *image = wk_image_from_bytes("damaged", bytes, size, &error);
    const struct wk_walker_config config = {.walker = wk_builtin_named("cfi"), .name = "cfi"};
    const struct wk_job job = {.input = "damaged",
                               .launch.image = image,
                               .settings.max_steps = 30,
                               .configs = &config,
                               .config_count = 1};
    struct wk_run *run = NULL;
    if (image && wk_job_run(&job, NULL, &run, &error)) {
        free(wk_image_source_line(image, wk_image_layout(image)->entry));
        wk_run_destroy(run);
    }
    wk_image_destroy(image);
    if (run)
        return NULL;
    assert_contains(error.message, "damaged: ");
    return text_of("%s", error.message);
}

static void every_cut_is_refused(void **state)
{
    const struct specimen specimen = specimen_for(*state);
    assert_null(refusal_of(specimen.bytes, specimen.size));
    for (size_t size = 0; size < specimen.size; size++)
        assert_contains(refusal_of(specimen.bytes, size),
                        size < SELFMAG ? "not an ELF, PE or Mach-O file" : "truncated");
    free(specimen.bytes);
}

static void foreign_files_are_named(void **state)
{
    const struct specimen specimen = specimen_for("x64");
    Elf64_Ehdr *header = (Elf64_Ehdr *)specimen.bytes;
    header->e_type = ET_CORE;
    assert_contains(refusal_of(specimen.bytes, specimen.size), "is a core file");
    header->e_machine = EM_SPARCV9;
    assert_contains(refusal_of(specimen.bytes, specimen.size),
                    "unsupported architecture (ELF machine 43, 64-bit");
    assert_contains(refusal_of((const uint8_t *)"#!/bin/sh\n", 10),
                    "not an ELF, PE or Mach-O file");
    free(specimen.bytes);
}

/* DAMAGE_ROUNDS asks for a longer search. */
static void scrambled_files_do_no_harm(void **state)
{
    const struct specimen specimen = specimen_for(*state);
    const int rounds = getenv("DAMAGE_ROUNDS") ? atoi(getenv("DAMAGE_ROUNDS")) : DEFAULT_ROUNDS;
    struct wk_random random = {1};
    int refused = 0;
    for (int round = 0; round < rounds; round++) {
        uint8_t *bytes = wk_copy(specimen.bytes, specimen.size);
        for (int i = 0; i < 6; i++) {
            const size_t length = (size_t)1 << wk_random_below(&random, 4);
            const size_t reach = i == 0 && round % 2 ? 256 : specimen.size;
            const int values[] = {0, 0xff, 0x7f, (int)wk_random_below(&random, 256)};
            memset(bytes + wk_random_below(&random, reach / length) * length,
                   values[wk_random_below(&random, 4)], length);
        }
        refused += refusal_of(bytes, specimen.size) != NULL;
        free(bytes);
    }
    assert_in_range(refused, 1, rounds - 1);
    free(specimen.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("x64", every_cut_is_refused),           ON("ppc32", every_cut_is_refused),
        cmocka_unit_test(foreign_files_are_named), ON("x64", scrambled_files_do_no_harm),
        ON("thumb", scrambled_files_do_no_harm),   ON("ppc32", scrambled_files_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
