#include "core/util/units.h"

#include <ctype.h>
#include <strings.h>

#include "core/util/text.h"

#define WHOLE_MAX 1000000000000ULL

struct unit {
	uint64_t factor;
	const char *names[6];
};

static const struct unit sizes[] = {
	{ 1, { "b", "byte", "bytes" } },
	{ 1ULL << 10, { "k", "kb", "ki", "kib" } },
	{ 1ULL << 20, { "m", "mb", "mi", "mib" } },
	{ 1ULL << 30, { "g", "gb", "gi", "gib" } },
	{ 1ULL << 40, { "t", "tb", "ti", "tib" } },
	{ 0 },
};

static const struct unit times[] = {
	{ 1, { "s", "sec", "secs", "second", "seconds" } },
	{ 60, { "m", "min", "mins", "minute", "minutes" } },
	{ 3600, { "h", "hr", "hrs", "hour", "hours" } },
	{ 86400, { "d", "day", "days" } },
	{ 0 },
};

/* Plain spaces, and those that word processors put before a unit. */
static const char *skip_spaces(const char *at)
{
	while (*at == ' ' || text_starts(at, "\xc2\xa0") || text_starts(at, "\xe2\x80\xaf"))
		at += *at == ' ' ? 1 : *at == '\xc2' ? 2 : 3;
	return at;
}

/* At most two decimals are accepted, because three could follow a thousands separator. */
static bool read_number(const char **at, uint64_t *thousandths)
{
	const char *start = *at = skip_spaces(*at);
	uint64_t whole = 0;

	while (isdigit((unsigned char)**at) && whole < WHOLE_MAX)
		whole = whole * 10 + (uint64_t)(*(*at)++ - '0');
	*thousandths = whole * 1000;
	if (*at == start)
		return false;
	if (**at == '.' && isdigit((unsigned char)(*at)[1])) {
		++*at;
		for (uint64_t worth = 100; worth > 1 && isdigit((unsigned char)**at); worth /= 10)
			*thousandths += worth * (uint64_t)(*(*at)++ - '0');
	}
	*at = skip_spaces(*at);
	return true;
}

/* Adds one number with its unit to *total. */
static bool read_amount(const char **at, const struct unit *unit, uint64_t *total)
{
	uint64_t thousandths, product;
	size_t length = 0;

	if (!read_number(at, &thousandths))
		return false;
	while (isalpha((unsigned char)(*at)[length]))
		length++;
	for (; unit->factor; unit++) {
		for (const char *const *name = unit->names; *name; name++) {
			if (strlen(*name) != length || strncasecmp(*at, *name, length) != 0)
				continue;
			*at = skip_spaces(*at + length);
			return !__builtin_mul_overflow(thousandths, unit->factor, &product) &&
			       !__builtin_add_overflow(*total, product / 1000, total);
		}
	}
	return false;
}

int units_parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	const char *at = text;

	*bytes = 0;
	if (read_amount(&at, sizes, bytes) && !*at && *bytes)
		return 0;
	return error_set(err,
			 "'%s' is not a size; give a number above 0 and a unit, like 512M or 1.5G",
			 text);
}

int units_parse_time(const char *text, uint64_t *seconds, struct error *err)
{
	const char *at = text;

	*seconds = 0;
	while (read_amount(&at, times, seconds))
		if (!*at && *seconds && *seconds <= INT32_MAX)
			return 0;
	return error_set(
		err, "'%s' is not a time; give a number above 0 and a unit, like 90s, 45m or 1h30m",
		text);
}

bool units_parse_decimal(const char *text, const char *unit, uint64_t *thousandths)
{
	return read_number(&text, thousandths) && *thousandths && text_equal(text, unit);
}
