#include "core/util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "core/util/buffer.h"

void strlist_adopt(struct strlist *list, char *text)
{
	if (!list->items)
		list->items = array_grow(NULL, 0, sizeof(char *));
	list->items[list->count++] = text;
	list->items = array_grow(list->items, list->count, sizeof(char *));
}

void strlist_add(struct strlist *list, const char *text)
{
	strlist_adopt(list, xstrdup(text));
}

void strlist_split(struct strlist *list, const char *text, const char *separators)
{
	for (; text && *(text += strspn(text, separators)); text += strcspn(text, separators))
		strlist_adopt(list, xstrndup(text, strcspn(text, separators)));
}

void strlist_add_once(struct strlist *list, const char *text)
{
	if (!strlist_has(list, text))
		strlist_add(list, text);
}

void strlist_extend(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		strlist_add(list, more->items[i]);
}

bool strlist_has(const struct strlist *list, const char *text)
{
	return list->count && text_index((const char *const *)list->items, text) >= 0;
}

static int by_bytes(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
	array_sort(list->items, list->count, sizeof(char *), by_bytes);
}

void strlist_free(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}

bool text_replace(char **text, const char *from, const char *to)
{
	struct buffer changed = { 0 };
	const char *rest = *text;

	for (const char *at; (at = strstr(rest, from)); rest = at + strlen(from))
		buffer_printf(&changed, "%.*s%s", (int)(at - rest), rest, to);
	if (rest == *text)
		return false;
	buffer_add_text(&changed, rest);
	free(*text);
	*text = buffer_take(&changed);
	return true;
}

bool text_is_variable(const char *name, const char *extra)
{
	const char *at = name;

	while (*at && ((*at > 0 && isalnum(*at)) || *at == '_' || strchr(extra, *at)))
		at++;
	return at > name && !*at;
}

size_t text_unfinished(const char *data, size_t length, const char *text)
{
	size_t tail = *text ? MIN(strlen(text) - 1, length) : 0;

	while (tail &&
	       (data[length - tail] != *text || memcmp(data + length - tail, text, tail) != 0))
		tail--;
	return tail;
}

bool text_ends(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_has_any(const char *text, const char *const *parts)
{
	while (*parts && !strcasestr(text, *parts))
		parts++;
	return *parts != NULL;
}

bool text_ends_any(const char *text, const char *const *suffixes)
{
	for (size_t length = strlen(text); *suffixes; suffixes++)
		if (length >= strlen(*suffixes) &&
		    strcasecmp(text + length - strlen(*suffixes), *suffixes) == 0)
			return true;
	return false;
}

int text_index(const char *const *list, const char *text)
{
	for (int i = 0; list[i]; i++)
		if (text_equal(list[i], text))
			return i;
	return -1;
}

bool text_number(const char *text, uint64_t max, uint64_t *out)
{
	uint64_t value = 0;

	if (!*text)
		return false;
	for (; *text; text++) {
		uint64_t digit = (uint64_t)(*text - '0');

		if (digit > 9 || digit > max || value > (max - digit) / 10)
			return false;
		value = value * 10 + digit;
	}
	*out = value;
	return true;
}

const char *text_size(char out[8], uint64_t bytes)
{
	static const char *const units[] = { "", "K", "M", "G", "T", "P", "E" };
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1024;
	snprintf(out, 8, "%.*f%s", unit && value < 10, value, units[unit]);
	return out;
}

char *text_shorten(const char *text, size_t max)
{
	size_t length = strnlen(text, max);

	while (length && text[length] &&
	       (isalnum((unsigned char)text[length - 1]) || strchr("_-+", text[length - 1])))
		length--;
	return xstrndup(text, length);
}
