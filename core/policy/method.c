#include "core/policy/method.h"

#include <ctype.h>

#include "core/util/text.h"

static const char *const common_methods[] = { "GET",   "HEAD",	 "POST",    "PUT",
					      "PATCH", "DELETE", "OPTIONS", NULL };

int method_span(const char *text)
{
	int length = 0;

	while (isalnum((unsigned char)text[length]) || is_one_of(text[length], "!#$%&'*+-.^_`|~"))
		length++;
	return length;
}

bool method_is_valid(const char *name)
{
	int length = method_span(name);

	return length && length <= METHOD_MAX && !name[length] && !strpbrk(name, "*|");
}

/* One letter is missing, added or changed, or two neighbours are swapped. */
static bool is_one_slip(const char *typed, const char *meant)
{
	while (*typed && *typed == *meant) {
		typed++;
		meant++;
	}
	if (!*typed || !*meant)
		return strlen(typed) + strlen(meant) == 1;
	return text_equal(typed, meant + 1) || text_equal(typed + 1, meant) ||
	       text_equal(typed + 1, meant + 1) ||
	       (typed[0] == meant[1] && typed[1] == meant[0] && text_equal(typed + 2, meant + 2));
}

const char *method_mistyped(const char *name)
{
	for (const char *const *common = common_methods; *common; common++)
		if (is_one_slip(name, *common))
			return *common;
	return NULL;
}
