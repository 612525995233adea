/* Text, a script, a command with a word on each line, and a terminal's output in uneven reads. */
#include "core/secrets/redact_cast.h"
#include "core/secrets/scrub.h"
#include "core/workspace/reftable.h"
#include "tests/fuzz/support.h"

static struct redactor *redactor;

void fuzz_set_up(void)
{
	struct known_values values = { 0 };

	require(redactor_open(&redactor, NULL, &ignored) == 0);
	known_values_add(&values, "known", "made up|V4lue\n2", false);
	known_values_add(&values, "placeholder", "placeh0lder", true);
	redactor_adopt(redactor, &values);
}

static int count_bytes(void *total, const struct cast_event *event, struct error *err UNUSED)
{
	*(size_t *)total += event->length;
	return 0;
}

static void try_terminal(struct bytes input)
{
	size_t total = 0, step = 1 + input.length / 5;
	struct cast_redactor *cast = cast_redactor_new(
		redactor, (struct cast_sink){ count_bytes, .context = &total, .columns = 20 });

	for (size_t at = 0; at < input.length; at += step) {
		const struct cast_event event = { 0, 'o', input.data + at,
						  MIN(step, input.length - at) };

		cast_redactor_add(cast, &event, &ignored);
		cast_redactor_flush(cast, false, &ignored);
	}
	cast_redactor_flush(cast, true, &ignored);
	cast_redactor_free(cast);
	require(total == input.length);
}

void fuzz_one(struct bytes input)
{
	scoped_free char *text = bytes_copy(input);
	scoped_strlist argv = { 0 };
	scoped_buffer table = { 0 };
	size_t count;

	for (enum redact_form form = REDACT_TEXT; form <= REDACT_PATH; form++) {
		scoped_spans spans = { 0 };

		redact_find(redactor, &spans, input.data, input.length, form);
		for (size_t i = 0; i < spans.count; i++)
			require(spans.finds[i].offset + spans.finds[i].length <= input.length);
	}
	strlist_split(&argv, text, "\n");
	count = argv.count;
	redact_argv(redactor, &argv);
	require(argv.count == count);
	try_terminal(input);
	buffer_add(&table, input.data, input.length);
	reftable_edit_logs(&table, scrub_logins_in_place);
}
