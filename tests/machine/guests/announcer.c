/* Loads a small ELF file by hand, as if it had generated that code, and calls it twice: once while
 * it is announced in the way that argv[2] names, and once after that has been taken back. */
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void __register_frame(void *table);
void __deregister_frame(void *table);

struct entry {
    struct entry *next, *previous;
    const void *file;
    uint64_t size;
};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {1};

__attribute__((noipa)) void __jit_debug_register_code(void) {}

static union {
    ElfW(Ehdr) header;
    char bytes[1 << 18];
} file;

static void load(void)
{
    const ElfW(Phdr) *segment = (void *)(file.bytes + file.header.e_phoff);
    (void)mmap((void *)0x30000000, 1 << 20, PROT_READ | PROT_WRITE | PROT_EXEC,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    for (int i = 0; i < file.header.e_phnum; i++, segment++)
        if (segment->p_type == PT_LOAD)
            memcpy((void *)segment->p_vaddr, file.bytes + segment->p_offset, segment->p_filesz);
}

static char *eh_frame(void)
{
    const ElfW(Shdr) *section = (void *)(file.bytes + file.header.e_shoff);
    const char *names = file.bytes + section[file.header.e_shstrndx].sh_offset;
    while (strcmp(names + section->sh_name, ".eh_frame") != 0)
        section++;
    return (char *)section->sh_addr;
}

__attribute__((noipa)) static void callback(void) {}

#define CALLER(name)                                                                               \
    __attribute__((noipa)) void name(void)                                                         \
    {                                                                                              \
        ((void (*)(void (*)(void)))file.header.e_entry)(callback);                                 \
        __asm__ volatile("");                                                                      \
    }
CALLER(while_announced)
CALLER(afterwards)

static void tell_gdb(struct entry *entry, uint32_t action)
{
    __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
}

/* It names the code, and gives no table. */
static void write_jitdump(void)
{
    struct {
        uint32_t magic, version, header_size, machine, padding, process;
        uint64_t time, flags;
        uint32_t kind, record_size;
        uint64_t record_time, ids, mapping, address, size, index;
        char name[8];
    } dump = {0x4a695444,      1, 40, .record_size = 64, .address = file.header.e_entry, .size = 64,
              .name = "dumped"};
    const int descriptor = open("/tmp/jit-1.dump", O_CREAT | O_RDWR, 0600);
    for (size_t i = 0; i < sizeof dump; i += 8)
        write(descriptor, (char *)&dump + i, 8);
    write(STDOUT_FILENO, &dump, sizeof dump);
}

int main(int count, char **arguments)
{
    struct entry entry = {.file = &file};
    entry.size = read(open(arguments[1], O_RDONLY), &file, sizeof file);
    load();
    if (strcmp(arguments[2], "jitdump") == 0)
        write_jitdump();
    const int is_for_gdb = strcmp(arguments[2], "gdb") == 0;
    char *table = eh_frame();
    if (strcmp(arguments[2], "fde") == 0)
        table += 4 + *(uint32_t *)table;
    if (is_for_gdb)
        tell_gdb(&entry, 1);
    else
        __register_frame(table);
    while_announced();
    if (is_for_gdb)
        tell_gdb(&entry, 2);
    else
        __deregister_frame(table);
    afterwards();
    return 0;
}
