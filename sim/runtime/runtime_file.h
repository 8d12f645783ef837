/* What --runtime-file says of a real program's frames, for one target. docs/your-vm.md gives the
 * syntax. */
#ifndef WK_RUNTIME_RUNTIME_FILE_H
#define WK_RUNTIME_RUNTIME_FILE_H

#include "arch/arch.h"
#include "base/error.h"
#include "image/annotations.h"

#define WK_MAX_RUNTIME_FILE ((size_t)1 << 20)
#define WK_MAX_LOADS 4

enum wk_line_meaning {
    /* About stretches of code. */
    WK_SAYS_SHOW,
    WK_SAYS_HIDE,
    WK_SAYS_ENTRY_STUB,
    WK_SAYS_END,
    /* About one instruction, at which the logical stack changes. */
    WK_SAYS_ENTER,
    WK_SAYS_MOVE,
    WK_SAYS_LEAVE,
    WK_SAYS_SETTLE,
    WK_SAYS_DRIFT,
};

enum wk_selector {
    WK_SELECT_FUNCTION,
    WK_SELECT_MODULE,
    WK_SELECT_MODULE_OF,
    WK_SELECT_GENERATED,
};

/* A value that is read when the guest arrives at an instruction. */
struct wk_operand {
    enum {
        WK_OPERAND_ABSENT,
        WK_OPERAND_NUMBER,
        WK_OPERAND_REGISTER, /* by DWARF number */
        WK_OPERAND_ARGUMENT, /* from 0 */
    } kind;
    int64_t base;
    uint32_t load_count;
    int64_t offsets[WK_MAX_LOADS]; /* each is added, and then a word is loaded from there */
};

/* A line with a list of names becomes one of these for each. */
struct wk_runtime_line {
    enum wk_line_meaning kind;
    uint32_t number;
    enum wk_selector selector;
    char *name; /* NULL for generated code */
    uint64_t offset;
    struct wk_operand id, value, label;
    bool is_mark; /* stands for a function of walkcheck/marks.h */
};

struct wk_runtime_file {
    char *path;
    struct wk_annotations annotations; /* those that need no address */
    WK_ARRAY(struct wk_runtime_line) lines;
    int32_t thread_register; /* or WK_REG_NONE */
    char *thread_variable;   /* or NULL */
    uint32_t thread_line;
    bool checks_under_entry_stub;
};

static inline bool wk_line_is_place(const struct wk_runtime_line *line)
{
    return line->kind >= WK_SAYS_ENTER;
}

/* NULL if the text has an error. `path` is for messages. */
struct wk_runtime_file *wk_runtime_file_parse(const char *path, const char *text, size_t size,
                                              const struct wk_arch *arch, struct wk_error *error);
void wk_runtime_file_destroy(struct wk_runtime_file *file);
bool wk_runtime_file_has(const struct wk_runtime_file *file, enum wk_line_meaning kind);

#endif
