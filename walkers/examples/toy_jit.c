/* A toy JIT for x64, arm64 and riscv64: an entry stub and three functions, each calling the next.
 * A frame has the return address at fp+8, the caller's fp at fp, and its type at fp-8. The thread
 * stays in the register of C's first argument. toy_walker.c walks it; see docs/your-vm.md. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ENTRY_FRAME = 1,
    TOY_FRAME = 2,
    CODE_SIZE = 4096
};

static uint8_t *here;

static void emit(const void *bytes, size_t size)
{
    memcpy(here, bytes, size);
    here += size;
}

#define WORDS(...) emit((uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void emit_code(uint32_t type, const uint8_t *callee)
{
#if defined(__x86_64__)
    /* push rbp; mov rbp, rsp; push type; push 0 */
    emit((uint8_t[]){0x55, 0x48, 0x89, 0xe5, 0x6a, (uint8_t)type, 0x6a, 0}, 8);
    if (callee) {
        emit("\xe8", 1);
        WORDS((uint32_t)(callee - here - 4));
    }
    emit("\xc9\xc3", 2); /* leave; ret */
#elif defined(__aarch64__)
    /* stp fp, lr, [sp, -16]!; mov fp, sp; mov x9, type; stp xzr, x9, [sp, -16]! */
    WORDS(0xa9bf7bfd, 0x910003fd, 0xd2800009 | type << 5, 0xa9bf27ff);
    if (callee)
        WORDS(0x94000000 | ((uint32_t)(callee - here) >> 2 & 0x3ffffff));
    WORDS(0x910003bf, 0xa8c17bfd, 0xd65f03c0); /* mov sp, fp; ldp fp, lr, [sp], 16; ret */
#else
    /* addi sp, sp, -32; sd ra, 24(sp); sd fp, 16(sp); addi fp, sp, 16; li t0, type; sd t0, 8(sp) */
    WORDS(0xfe010113, 0x00113c23, 0x00813823, 0x01010413, 0x293 | type << 20, 0x00513423);
    if (callee) /* jal, less than 2 KiB backwards */
        WORDS(0x801ff0ef | ((uint32_t)(callee - here) & 0x7fe) << 20);
    /* ld ra, 24(sp); ld fp, 16(sp); addi sp, sp, 32; ret */
    WORDS(0x01813083, 0x01013403, 0x02010113, 0x00008067);
#endif
}

static uint8_t *compile(FILE *map, const char *name, uint32_t type, const uint8_t *callee)
{
    uint8_t *start = here;
    emit_code(type, callee);
    fprintf(map, "%lx %lx %s\n", (unsigned long)start, (unsigned long)(here - start), name);
    return start;
}

int main(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    uint8_t *code = here = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *map = code == MAP_FAILED ? NULL : fopen(path, "w");
    if (!map)
        return 1;
    const uint8_t *leaf = compile(map, "leaf", TOY_FRAME, NULL);
    const uint8_t *middle = compile(map, "middle", TOY_FRAME, leaf);
    const uint8_t *outer = compile(map, "outer", TOY_FRAME, middle);
    uint8_t *entry = compile(map, "toy_entry", ENTRY_FRAME, outer);
    fclose(map);
    __builtin___clear_cache((char *)code, (char *)here);
    uint8_t *thread[] = {entry, here}; /* the entry stub's extent */
    ((void (*)(void *))(uintptr_t)entry)(thread);
    return 0;
}
