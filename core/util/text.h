/* Strings, and lists that own theirs. */
#ifndef CORE_UTIL_TEXT_H
#define CORE_UTIL_TEXT_H

#include <stdint.h>
#include <string.h>

#include "core/util/memory.h"

/* Zero is an empty list. Once anything was added, items ends with NULL, like argv. */
struct strlist {
	char **items;
	size_t count;
};

void strlist_add(struct strlist *, const char *text);
void strlist_add_once(struct strlist *, const char *text);
void strlist_adopt(struct strlist *, char *text);
/* Adds each part that is not empty. Accepts NULL. */
void strlist_split(struct strlist *, const char *text, const char *separators);
void strlist_extend(struct strlist *, const struct strlist *more);
bool strlist_has(const struct strlist *, const char *text);
void strlist_sort(struct strlist *);
void strlist_free(struct strlist *);

#define scoped_strlist scoped(strlist_free) struct strlist

static inline bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

static inline bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool is_one_of(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

/* Returns the plural ending for a count: "" or "s". */
static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

/* Whether it is the name of a variable, given that it may also have the `extra` characters. */
bool text_is_variable(const char *name, const char *extra);
/* Replaces every `from` in a string that the caller owns. Returns whether there was one. */
bool text_replace(char **text, const char *from, const char *to);
bool text_ends(const char *text, const char *suffix);
/* These two ignore case, and take a list that ends with NULL. */
bool text_has_any(const char *text, const char *const *parts);
bool text_ends_any(const char *text, const char *const *suffixes);
/* Returns the length of the longest suffix of the data that is a proper prefix of the text. */
size_t text_unfinished(const char *data, size_t length, const char *text);

/*
 * Returns a copy of at most `max` bytes. It never cuts a word, because a partial secret would not
 * be recognised and masked.
 */
char *text_shorten(const char *text, size_t max);
/* The position of text in a NULL-terminated list, or -1. */
int text_index(const char *const *list, const char *text);
/* Accepts decimal digits alone, up to max. */
bool text_number(const char *text, uint64_t max, uint64_t *out);
/* "912", "4.2K", "612M". */
const char *text_size(char out[8], uint64_t bytes);

#endif
