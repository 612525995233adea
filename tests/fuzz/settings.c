/* A package manager's settings, in each format. A repository can supply some of them. */
#include "core/setup/settings_file.h"
#include "tests/fuzz/support.h"

void fuzz_set_up(void)
{
}

void fuzz_one(struct bytes input)
{
	scoped_free char *data = bytes_copy(input);
	const struct buffer text = { data, .length = strlen(data) };

	for (enum settings_format format = 0; format <= SETTINGS_NETRC; format++) {
		scoped_settings_file file = { 0 };
		scoped_buffer written = { 0 };

		if (settings_parse(&file, format, "fuzz", &text, &ignored) == 0)
			settings_write(&written, &file);
		else
			require(text_starts(ignored.message, "fuzz"));
	}
}
