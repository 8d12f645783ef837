/* Shorthand for a record's table of fields. Define OWNER as its structure first. */
#ifndef WK_RESULT_FIELDS_H
#define WK_RESULT_FIELDS_H

#include "base/alloc.h"
#include "result/schema.h"

#define FIELD(key_, type_, member, ...)                                                            \
    {                                                                                              \
        .key = (key_), .type = WK_KEY_##type_, .offset = offsetof(OWNER, member), __VA_ARGS__      \
    }
// NOLINTNEXTLINE(bugprone-macro-parentheses): `array` names a WK_ARRAY member
#define LIST(key, type, array, ...) FIELD(key, type, array.items, LENGTH(array.count), __VA_ARGS__)
#define ALWAYS .required = true
#define WHEN(flag) .presence = offsetof(OWNER, flag)
#define NAMED(table) .names = (table), .count = WK_COUNT(table)
#define LENGTH(member) .count = offsetof(OWNER, member)
#define RECORD(fields)                                                                             \
    {                                                                                              \
        sizeof(OWNER), (fields), WK_COUNT(fields)                                                  \
    }

#endif
