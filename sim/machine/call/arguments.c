/* The arguments of a called function: 12, -1, 0x10, 1.5, 1.5f, &symbol, str:TEXT, buf:SIZE[:BYTE],
 * hex:00ff, file:PATH. Any other word is a string. */
#include "base/file.h"
#include "machine/call/stubs.h"
#include "machine/linux/process.h"

#include <ctype.h>
#include <locale.h>
#include <strings.h>

#define MAX_BUFFER ((uint64_t)256 << 20)

/* Decimal, or hexadecimal after 0x; a leading zero does not mean octal. */
static bool read_number(const char *text, const char **end, uint64_t *value)
{
    char *after;
    errno = 0;
    *value = strtoull(text, &after, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    *end = after;
    return isdigit((unsigned char)*text) && !errno;
}

static bool read_integer(const struct wk_machine *machine, const char *text, uint64_t *value,
                         struct wk_error *error)
{
    const bool negative = *text == '-';
    const uint32_t bits = 8 * wk_word_size(machine);
    const char *end;
    const bool read = read_number(text + (negative || *text == '+'), &end, value);
    if (*end)
        return wk_fail(error, "argument '%s' is not a number; for a string write str:%s", text,
                       text);
    if (!read || *value > (negative ? (uint64_t)1 << (bits - 1) : UINT64_MAX >> (64 - bits)))
        return wk_fail(error, "argument '%s' does not fit in %u bits", text, bits);
    *value = negative ? -*value : *value;
    return true;
}

/* As in C: with a point or an exponent, and with a final f for a single. */
static bool read_float(const char *text, struct wk_call_argument *argument)
{
    if (!strpbrk(text, strpbrk(text, "xX") ? "pP" : ".eE"))
        return false;
    /* A program that uses the library may have set a locale with a decimal comma. */
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
    char *end;
    const float single = strtof_l(text, &end, plain);
    const double wide = strtod_l(text, &end, plain);
    freelocale(plain);
    const bool is_single = strcasecmp(end, "f") == 0;
    if (*end && !is_single)
        return false;
    argument->float_size = is_single ? sizeof single : sizeof wide;
    memcpy(&argument->bits, is_single ? (const void *)&single : &wide, argument->float_size);
    return true;
}

static uint8_t *read_buffer(const char *text, size_t *size)
{
    uint64_t length;
    uint64_t fill = 0;
    if (!read_number(text, &text, &length) ||
        (*text == ':' && !read_number(text + 1, &text, &fill)) || *text || length > MAX_BUFFER ||
        fill > UINT8_MAX)
        return NULL;
    *size = length;
    return memset(wk_zalloc(length + 1, 1), (int)fill, length);
}

static uint8_t *read_hex(const char *text, size_t *size)
{
    if (strlen(text) % 2 || text[strspn(text, "0123456789abcdefABCDEF")])
        return NULL;
    *size = strlen(text) / 2;
    uint8_t *bytes = wk_zalloc(*size + 1, 1);
    for (size_t i = 0; i < *size; i++)
        bytes[i] = (uint8_t)strtoul((const char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return bytes;
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static uint8_t *read_bytes(const char *text, size_t *size, struct wk_error *error)
{
    if (after_prefix(text, "file:"))
        return wk_read_file(after_prefix(text, "file:"), MAX_BUFFER, size, error);
    if (after_prefix(text, "buf:")) {
        wk_fail(error, "argument '%s': expected buf:SIZE or buf:SIZE:BYTE, of at most 256 MiB",
                text);
        return read_buffer(after_prefix(text, "buf:"), size);
    }
    if (after_prefix(text, "hex:")) {
        wk_fail(error, "argument '%s': expected pairs of hexadecimal digits", text);
        return read_hex(after_prefix(text, "hex:"), size);
    }
    const char *string = after_prefix(text, "str:") ? after_prefix(text, "str:") : text;
    *size = strlen(string);
    return (uint8_t *)wk_strdup(string);
}

const char *wk_call_symbol_in(const char *text)
{
    return text[0] == '&' && (isalpha((unsigned char)text[1]) || text[1] == '_') ? text + 1 : NULL;
}

static bool read_argument(struct wk_machine *machine, const char *text,
                          struct wk_call_argument *argument, struct wk_error *error)
{
    uint64_t *value = &argument->bits;
    if (isdigit((unsigned char)text[*text == '-' || *text == '+']))
        return read_float(text, argument) || read_integer(machine, text, value, error);
    if (wk_call_symbol_in(text))
        return wk_call_address_of(machine, wk_call_symbol_in(text), value, error);
    size_t size;
    uint8_t *bytes = read_bytes(text, &size, error);
    if (!bytes)
        return false;
    /* The byte after it is zero, which ends a string. */
    *value = wk_process_allocate(machine, size + 1, WK_READ_WRITE);
    wk_memory_write(&machine->memory, *value, bytes, size, 0);
    free(bytes);
    return *value || wk_fail(error, "argument '%s': the guest has no room for it", text);
}

bool wk_call_read_arguments(struct wk_machine *machine, struct wk_call_arguments *arguments,
                            struct wk_error *error)
{
    *arguments = (struct wk_call_arguments){0};
    for (const char *const *text = machine->launch->arguments; text && *text; text++) {
        if (arguments->count == WK_MAX_CALL_ARGUMENTS)
            return wk_fail(error, "a call takes at most %d arguments", WK_MAX_CALL_ARGUMENTS);
        if (!read_argument(machine, *text, &arguments->items[arguments->count++], error))
            return false;
    }
    return true;
}
