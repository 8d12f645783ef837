/* An ELF, PE or Mach-O file, read and checked. Addresses are the file's own, without any mode bit.
 */
#ifndef WK_IMAGE_IMAGE_H
#define WK_IMAGE_IMAGE_H

#include "arch/arch.h"
#include "image/notes.h"

#define WK_MAX_IMAGE_SIZE ((size_t)2 << 30)
#define WK_SIGNAL_FRAMES_SECTION ".walkcheck.signal_frames"

struct wk_symbol {
    const char *name;
    uint64_t start;
    uint64_t end;
    uint32_t mode_bit;
    /* Its callers are promised the ABI: it, or an alias, is in .dynsym or was given to
     * wk_image_export. Never so for a toolchain's helper with a convention of its own. */
    bool is_exported;
    const char *file; /* the source of a local function, if the symbol table tells; or NULL */
};

/* A PT_LOAD entry, or its like. */
struct wk_image_segment {
    uint64_t address;
    uint64_t memory_size;
    uint64_t offset;
    uint64_t file_size;
    uint32_t permissions; /* WK_PROT_... */
};

struct wk_image_section {
    const char *name;
    uint64_t start;
    uint64_t end;
    bool is_code;
};

/* What a loader needs. */
struct wk_image_layout {
    bool movable;   /* a shared object or a position-independent executable */
    uint64_t entry; /* with its mode bit */
    uint64_t start;
    uint64_t end;
    const char *interpreter; /* or NULL */
    uint64_t headers;        /* address of the program headers; 0 if they are not loaded */
    uint32_t header_size;
    uint32_t header_count;
    uint32_t elf_flags;
    bool executable_stack;
    WK_ARRAY(struct wk_image_segment) segments;     /* by address, at least one */
    WK_ARRAY(struct wk_image_segment) flash_copies; /* of those that firmware copies to RAM */
    WK_ARRAY(struct wk_image_section) sections;     /* the loaded ones */
};

enum wk_content {
    WK_CONTENT_UNMARKED, /* code in the mode of its function, as far as anyone can tell */
    WK_CONTENT_CODE,     /* on ARM: A32 */
    WK_CONTENT_THUMB,
    WK_CONTENT_DATA,
};

struct wk_image;

/* Whether the bytes start as a PE, COFF or Mach-O file does, for any machine. */
bool wk_is_foreign_file(const uint8_t *bytes, size_t size);
/* `name` is for messages. The bytes are copied. A COFF or Mach-O object is linked, on its own. */
struct wk_image *wk_image_from_bytes(const char *name, const uint8_t *bytes, size_t size,
                                     struct wk_error *error);
struct wk_image *wk_image_from_file(const char *path, struct wk_error *error);
/* Says which file an image's bytes came from, so that a guest can find itself. */
void wk_image_set_path(struct wk_image *image, const char *path);
void wk_image_destroy(struct wk_image *image);

/* An image can own a second one that is loaded with it: the stubs for its undefined symbols. If
 * either is NULL, this destroys the other and gives NULL. */
struct wk_image *wk_image_with_companion(struct wk_image *image, struct wk_image *companion);
const struct wk_image *wk_image_companion(const struct wk_image *image);

const struct wk_arch *wk_image_arch(const struct wk_image *image);
/* NULL unless walkcheck built the image. */
const struct wk_notes *wk_image_notes(const struct wk_image *image);
const struct wk_image_layout *wk_image_layout(const struct wk_image *image);
/* The image as walkers see it when it is loaded `bias` bytes from its own addresses. */
struct wk_module wk_image_module(const struct wk_image *image, uint64_t bias);
/* Words for a report, if the file has an unwind table that cannot be decompressed; else NULL. */
const char *wk_image_unread_table(const struct wk_image *image);
/* The file's bytes for an address, of which `*available` follow; NULL if it has none. */
const uint8_t *wk_image_bytes_at(const struct wk_image *image, uint64_t address, size_t *available);
/* NULL if no loaded section covers the address. */
const struct wk_image_section *wk_image_section_at(const struct wk_image *image, uint64_t address);

/* The function that covers the address; NULL if none does. One function is always one pointer. */
const struct wk_symbol *wk_image_function_at(const struct wk_image *image, uint64_t address);
/* The same, by the file's own symbols alone, without those of a separate debug file. */
const struct wk_symbol *wk_image_bare_function_at(const struct wk_image *image, uint64_t address);
/* Finds aliases too, and labels inside functions, which reach to their function's end. */
const struct wk_symbol *wk_image_function_named(const struct wk_image *image, const char *name);

struct wk_spelled {
    const struct wk_symbol *first; /* NULL if there is none */
    const struct wk_symbol *other; /* an overload that the name fits as well; or NULL */
};
/* By a symbol, or else by a demangled name. */
struct wk_spelled wk_image_functions_spelled(const struct wk_image *image, const char *name);
/* Whether the image has another function of the same name. */
bool wk_image_has_namesake(const struct wk_image *image, const struct wk_symbol *function);
/* The address of a variable; 0 if there is none. It searches every symbol. */
uint64_t wk_image_variable_named(const struct wk_image *image, const char *name);
/* Whether the name is an IFUNC's, so that its function only gives the address of the real one. */
bool wk_image_is_ifunc(const struct wk_image *image, const char *name);
/* For an image linked from objects, whose own symbols no longer show which file each came from. */
void wk_image_export(struct wk_image *image, const char *name);
/* Every function, by address. None overlap. */
const struct wk_symbol *wk_image_functions(const struct wk_image *image, size_t *count);
/* What the mapping symbols ($a, $t, $x, $d) say lies at an address. */
enum wk_content wk_image_content_at(const struct wk_image *image, uint64_t address);

/* A word that the system's loader fills in, in a PE or Mach-O file. */
struct wk_fixup {
    uint64_t address;
    uint64_t target;    /* in the image */
    const char *import; /* in place of `target`; or NULL */
};
const struct wk_fixup *wk_image_fixups(const struct wk_image *image, size_t *count);

/* A stretch of code that a PE or Mach-O file lists, whether or not it has a symbol. */
struct wk_image_entry {
    uint64_t start;
    uint64_t end;
    bool is_fragment; /* it goes on in the frame that another entry's code made */
    uint64_t lsda;    /* its table of landing pads, in the form of gcc's personality; or 0 */
};
/* By address. */
const struct wk_image_entry *wk_image_entries(const struct wk_image *image, size_t *count);

/* The code of one unwind entry, or what lies between two within a section. */
struct wk_stretch {
    uint64_t start;
    uint64_t end;
    enum {
        WK_STRETCH_NO_TABLE, /* the whole section */
        WK_STRETCH_GAP,
        WK_STRETCH_ENTRY,
    } kind;
};
struct wk_stretch wk_image_stretch_at(const struct wk_image *image, uint64_t address);

/* A word that a static program's start-up code fills in. */
struct wk_own_relocation {
    uint64_t address;
    uint64_t target; /* 0 if the word itself holds it */
    bool is_ifunc;   /* the target is a resolver, whose answer goes there */
};
typedef WK_ARRAY(struct wk_own_relocation) wk_own_relocations;
/* None if the image has a dynamic loader. The caller frees the items. */
wk_own_relocations wk_image_own_relocations(const struct wk_image *image);

/* "file:line", which the caller frees; NULL if unknown. */
char *wk_image_source_line(const struct wk_image *image, uint64_t address);

#endif
