/* Dependencies run one way, in the order of the table in docs/architecture.md.
 *
 * Each rule gives its violations in a tree, one to a line. The project's tree must have none, and a
 * small tree that breaks every rule shows that each can fail. */
#include "support/test.h"

#include "base/alloc.h"

#define PRODUCT "sim walkers tools/command"
#define SOURCES "--include='*.[ch]' --exclude-dir=examples"

struct tree {
    const char *root;
    const char *objects; /* the build folder, from the root */
};

static char *lines_from(const struct tree *tree, const char *command)
{
    const struct shell_result result = shell("cd %s && export LC_ALL=C && %s", tree->root, command);
    assert_string_equal(result.err, "");
    return result.out;
}

static char *layers_of(const struct tree *tree)
{
    return lines_from(tree, "sed -n 's/^| `\\([a-z]*\\)` |.*/\\1/p' docs/architecture.md");
}

static const char *unlisted_folders(const struct tree *tree)
{
    return lines_from(tree, text_of("{ ls sim | grep -vx include; printf '%s'; } | sort | uniq -u",
                                    layers_of(tree)));
}

/* Keeps the lines "FROM TO WHAT" in which the file FROM may not depend on the file TO. */
static const char *forbidden_among(const struct tree *tree, const char *dependencies)
{
    static const char program[] =
        "function part(path, words) {"
        "    split(path, words, \"/\"); return words[1] == \"sim\" ? words[2] : words[1]"
        "}"
        "function is_allowed(from, to) {"
        "    if (from == \"walkers\")"
        "        return to == from || to == \"tables\" || $2 ~ /walkcheck.walker[a-z_]*.h$/;"
        "    if (to == \"walkers\")"
        "        return (from == \"library\" || from == \"tools\") && $2 ~ "
        "/^walkers.builtin.[ch]$/;"
        "    if (from == \"tools\" || to == \"include\") return 1;"
        "    return from in row && to in row && row[to] <= row[from]"
        "}"
        "BEGIN { for (n = split(layers, names); n; n--) row[names[n]] = n }"
        "!is_allowed(part($1), part($2))";
    return lines_from(tree,
                      text_of("{ %s; } | awk -v layers=\"$(echo $(printf '%s'))\" '%s' | sort",
                              dependencies, layers_of(tree), program));
}

/* A header is looked for where the compiler would look, so that no spelling of a path hides it. */
static const char *forbidden_includes(const struct tree *tree)
{
    return forbidden_among(tree,
                           "grep -rE " SOURCES " '^# *include' " PRODUCT " |"
                           "sed -E 's/:[^\"<]*.([^\">]*).*/ \\1/' |"
                           "while read -r file header; do"
                           "    for folder in ${file%/*} sim sim/include walkers .; do"
                           "        [ -f $folder/$header ] || continue;"
                           "        case $folder/$header in"
                           "        *./*) echo $file $(realpath --relative-to=. $folder/$header);;"
                           "        *) echo $file $folder/$header;;"
                           "        esac;"
                           "        break;"
                           "    done;"
                           "done");
}

/* A function can be declared in one folder and defined in a higher one, which no include shows.
 * Objects are found by their sources, since the build folder keeps those of deleted files. */
static const char *forbidden_symbols(const struct tree *tree)
{
    return forbidden_among(
        tree, text_of("find " PRODUCT " -name '*.c' ! -path '*/examples/*' | sed 's/c$/o/' |"
                      "(cd %s && xargs nm -APg --quiet) | sed 's/o: /c /' |"
                      "awk '$3 ~ /[Uvw]/ { used[$1 \" \" $2]; next } { home[$2] = $1 } END {"
                      "    for (use in used)"
                      "        if (split(use, w) && w[2] in home) print w[1], home[w[2]], w[2] }'",
                      tree->objects));
}

/* The members of Linux's ucontext have the same prefix. */
static const char *unicorn_outside_the_emulator(const struct tree *tree)
{
    return lines_from(tree,
                      "grep -rowE " SOURCES " '(uc|UC)_\\w*|unicorn/\\w+\\.h|unicorn\\.h' " PRODUCT
                      " | grep -vE '^sim/emulator/|:uc_(flags|link|stack|mcontext|sigmask|"
                      "regspace|regs)$' | sort -u");
}

/* Structs, unions and enums share one name space. Even for a type that is private to a file, a
 * second meaning misleads readers and debuggers. */
static const char *tags_defined_twice(const struct tree *tree)
{
    return lines_from(tree, "grep -roE " SOURCES " '\\<(struct|union|enum) \\w+ \\{' " PRODUCT
                            " | sort | awk -F '[: ]' '{ n[$3]++; at[$3] = at[$3] \" \" $1 } END {"
                            "    for (tag in n) if (n[tag] > 1) print tag at[tag] }' | sort");
}

static const char *tables_in_the_truth(const struct tree *tree)
{
    return lines_from(
        tree,
        "grep -roIE 'elfutils|eh_frame|debug_frame|exidx|\"tables/|walkers/' sim/truth | sort");
}

static struct tree broken_tree(void)
{
    static const char *const files[][2] = {
        {"docs/architecture.md", "| `base` |\n| `tables` |\n| `emulator` |\n| `truth` |\n"
                                 "| `library` |\n| `gone` |\n"},
        {"sim/include/walkcheck/walker.h", ""},
        {"sim/include/walkcheck/result.h", ""},
        {"sim/base/base.h", "void base(void), library(void);\n"},
        {"sim/base/base.c", "#include \"base.h\"\n#include \"../truth/truth.h\"\n"
                            "void base(void) { library(); }\n"},
        {"sim/base/types.h", "struct twice { int a; };\nstruct once { struct twice *b; };\n"},
        {"sim/tables/tables.h", "void tables(void);\n"},
        {"sim/tables/tables.c", "void tables(void) {}\n"},
        {"sim/emulator/engine.h", "#include <unicorn/unicorn.h>\nuc_engine *engine;\n"},
        {"sim/stray/stray.h", "#include <unicorn/unicorn.h>\nuc_err e = UC_ERR_OK;\n"
                              "int uc_link, uc_stack, uc_mcontext, not_uc_open;\n"},
        {"sim/truth/truth.h", "enum twice { A };\n"},
        {"sim/truth/truth.c", "#include \"tables/tables.h\"\n#include \"walkers/builtin.h\"\n"
                              "void truth(void) { builtin(); }\n"},
        {"sim/library/library.c", "#include \"base/base.h\"\n#include \"walkers/builtin.h\"\n"
                                  "#include \"walkers/fp/fp.h\"\n"
                                  "void library(void) { base(); builtin(); fp(); }\n"},
        {"walkers/builtin.h", "void builtin(void);\n"},
        {"walkers/builtin.c", "#include \"fp/fp.h\"\nvoid builtin(void) { fp(); }\n"},
        {"walkers/fp/fp.h", "#include <walkcheck/walker.h>\nvoid fp(void), truth(void);\n"},
        {"walkers/fp/fp.c", "#include \"fp.h\"\n#include \"tables/tables.h\"\n"
                            "#include \"truth/truth.h\"\n#include <walkcheck/result.h>\n"
                            "void fp(void) { tables(); truth(); }\n"},
        {"tools/command/main.c", "#include \"walkers/builtin.h\"\n#include \"truth/truth.h\"\n"
                                 "int main(void) { builtin(); }\n"},
    };
    static struct tree tree = {.objects = "."};
    if (tree.root)
        return tree;
    need_program("cc");
    for (size_t i = 0; i < WK_COUNT(files); i++) {
        must_run("mkdir -p $(dirname %s)", scratch_path(files[i][0]));
        scratch_file(files[i][0], files[i][1]);
    }
    must_run("cd %s && for c in $(find * -name '*.c');"
             "do cc -c -I. -Isim -Isim/include $c -o ${c%%c}o || exit; done",
             scratch_path(""));
    tree.root = scratch_path("");
    return tree;
}

static void assert_rule(const char *(*rule)(const struct tree *), const char *in_broken_tree)
{
    const struct tree broken = broken_tree();
    assert_string_equal(rule(&broken), in_broken_tree);
    const char *violations = rule(&(struct tree){".", BUILD_DIR});
    fputs(violations, stderr); /* cmocka would cut a long list short */
    assert_true(*violations == '\0');
}

static void the_table_lists_every_folder(void **state)
{
    assert_rule(unlisted_folders, "gone\nstray\n");
}

static void includes_go_downward(void **state)
{
    assert_rule(forbidden_includes, "sim/base/base.c sim/truth/truth.h\n"
                                    "sim/library/library.c walkers/fp/fp.h\n"
                                    "sim/truth/truth.c walkers/builtin.h\n"
                                    "walkers/fp/fp.c sim/include/walkcheck/result.h\n"
                                    "walkers/fp/fp.c sim/truth/truth.h\n");
}

static void calls_go_downward(void **state)
{
    need_program("nm");
    assert_rule(forbidden_symbols, "sim/base/base.c sim/library/library.c library\n"
                                   "sim/library/library.c walkers/fp/fp.c fp\n"
                                   "sim/truth/truth.c walkers/builtin.c builtin\n"
                                   "walkers/fp/fp.c sim/truth/truth.c truth\n");
}

static void only_the_emulator_names_unicorn(void **state)
{
    assert_rule(unicorn_outside_the_emulator, "sim/stray/stray.h:UC_ERR_OK\n"
                                              "sim/stray/stray.h:uc_err\n"
                                              "sim/stray/stray.h:unicorn/unicorn.h\n");
}

static void each_tag_has_one_definition(void **state)
{
    assert_rule(tags_defined_twice, "twice sim/base/types.h sim/truth/truth.h\n");
}

static void the_truth_reads_no_unwind_table(void **state)
{
    assert_rule(tables_in_the_truth, "sim/truth/truth.c:\"tables/\nsim/truth/truth.c:walkers/\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_lists_every_folder),
        cmocka_unit_test(includes_go_downward),
        cmocka_unit_test(calls_go_downward),
        cmocka_unit_test(only_the_emulator_names_unicorn),
        cmocka_unit_test(each_tag_has_one_definition),
        cmocka_unit_test(the_truth_reads_no_unwind_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
