/* The kernel's calls, by a program that checks their results itself. */
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static void the_program_is_right_about_linux(void **state)
{
    const char *folder = scratch_path("empty");
    must_run("mkdir %s && cc -O2 " GUESTS "kernel.c -o %s/kernel && %s/kernel %s", folder, folder,
             folder, folder);
}

static void calls_do_what_linux_does(void **state)
{
    output_of((struct guest){.path = cross_compile(*state, GUESTS "kernel.c", "-static"),
                             .launch.arguments = WORDS("/tmp")});
}

static struct guest guest_of(const char *body)
{
    const char *source =
        text_of("#define _GNU_SOURCE\n#include <dirent.h>\n#include <fcntl.h>\n#include <stdio.h>\n"
                "#include <sys/socket.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n"
                "int main(int count, char **words) { %s return 0; }\n",
                body);
    return (struct guest){.path =
                              cross_compile("x64", scratch_file("short.c", source), "-w -static")};
}

static void a_folder_lists_only_what_may_be_read(void **state)
{
    const char *top = scratch_path("listed");
    must_run("mkdir -p %s/open && cd %s && touch secret open/b open/a && ln -s ../secret open/link",
             top, top);
    struct guest guest =
        guest_of("for (int i = 1; i < count; i++) { DIR *folder = opendir(words[i]);"
                 "for (struct dirent *e; (e = readdir(folder));) printf(\"%s \", e->d_name); }");
    guest.launch.readable = WORDS(text_of("%s/open", top));
    guest.launch.arguments = WORDS(top, text_of("%s/open", top));
    assert_string_equal(output_of(guest), ". .. open . .. a b ");
}

static void refused_calls_are_named_and_counted(void **state)
{
    const struct guest guest = guest_of(
        "for (int i = 0; i < 3; i++) syscall(SYS_io_uring_setup, 0, 0);"
        "syscall(9999); socket(AF_INET, SOCK_STREAM, 0); open(\"/proc/self/exe\", O_WRONLY);"
        "open(\"/tmp\", O_TMPFILE | O_RDWR, 0600); syscall(SYS_prctl, -1);"
        "int file = creat(\"/tmp/big\", 0666);"
        "if (ftruncate(file, 256 << 20) || !ftruncate(file, (256 << 20) + 1)) return 1;");
    const struct {
        const char *text;
        uint64_t count;
    } expected[] = {
        {"io_uring_setup failed with ENOSYS", 3}, {"system call 9999 failed with ENOSYS", 1},
        {"socket failed with EACCES", 1},         {"openat failed with EROFS", 1},
        {"openat failed with EOPNOTSUPP", 1},     {"prctl failed with EINVAL", 1},
        {"ftruncate failed with ENOSPC", 1}};
    const char *output;
    struct wk_run *run =
        follow_guest(guest, "cfi", (struct wk_settings){.only = WORDS("main")}, &output);
    assert_int_equal(run->note_count, WK_COUNT(expected));
    for (size_t i = 0; i < WK_COUNT(expected); i++) {
        assert_string_equal(run->notes[i]->kind, "refused-call");
        assert_contains(run->notes[i]->text, expected[i].text);
        assert_int_equal(run->notes[i]->count, expected[i].count);
    }
    wk_run_destroy(run);
}

static void a_library_is_found_by_origin_and_known_once_unloaded(void **state)
{
    const char *top = scratch_path("bundle");
    const char *library = scratch_file("task.c", "int task(void) { return 0; }");
    const char *user = scratch_file(
        "user.c",
        "#include <dlfcn.h>\nint main(void) { void *library = dlopen(\"task.so\", RTLD_NOW);"
        "((int (*)(void))dlsym(library, \"task\"))(); return dlclose(library); }");
    must_run("mkdir -p %s/parts && cd %s && cc -shared -fPIC %s -o parts/task.so && cc %s "
             "'-Wl,-rpath,$ORIGIN/parts' -o user",
             top, top, library, user);
    assert_contains(must_run(WALKCHECK " run %s/user --read %s --within task", top, top), "PASSED");
}

static void a_misaligned_pc_raises_sigbus_each_time(void **state)
{
    const char *source = scratch_file(
        "odd.c",
        "#include <setjmp.h>\n#include <signal.h>\nstatic sigjmp_buf back; static int caught;"
        "static void on_signal(int signal) { caught++; siglongjmp(back, 1); }"
        "int main(void) { signal(SIGBUS, on_signal); sigsetjmp(back, 1); char *volatile code = "
        "(char *)on_signal;"
        "if (caught < 2) ((void (*)(void))(code + 2))(); return caught - 2; }");
    const char *output;
    wk_run_destroy(follow_guest((struct guest){.path = cross_compile("arm64", source, "-static")},
                                "cfi", (struct wk_settings){.only = WORDS("main")}, &output));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_is_right_about_linux),
        ON_LIBC_TARGETS(calls_do_what_linux_does),
        cmocka_unit_test(a_folder_lists_only_what_may_be_read),
        cmocka_unit_test(refused_calls_are_named_and_counted),
        cmocka_unit_test(a_library_is_found_by_origin_and_known_once_unloaded),
        cmocka_unit_test(a_misaligned_pc_raises_sigbus_each_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
