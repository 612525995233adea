#include "core/workspace/checkpoints.h"
#include "core/util/clock.h"
#include "tui/cli/command.h"
#include "tui/output/format.h"

static void print_as_json(const struct checkpoint *checkpoint)
{
	scoped_json *object = json_pack("{sI}", "id", (json_int_t)checkpoint->id);
	scoped_strlist saved = { 0 };
	scoped_strlist too_large = { 0 };
	char time[32];

	for (size_t i = 0; i < checkpoint->count; i++)
		strlist_add(file_state_is_saved(&checkpoint->files[i].after) ? &saved : &too_large,
			    checkpoint->files[i].path);
	strlist_sort(&saved);
	field_set_text(object, "time", clock_format(time, checkpoint->time));
	field_set_text(object, "command", checkpoint->author.line);
	json_object_set_new(object, "seq",
			    checkpoint->author.seq ? json_integer(checkpoint->author.seq)
						   : json_null());
	field_set_list(object, "paths", &saved);
	field_set_list(object, "too_large", &too_large);
	field_set_flag(object, "git", checkpoint->git_count > 0);
	field_set_number(object, "ignored", (int64_t)checkpoint->ignored);
	print_json(object);
}

static int checkpoints(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_checkpoints all = { 0 };

	if (cli_session(call, false, &session, err) < 0 || checkpoints_read(&all, session, err) < 0)
		return -1;
	for (size_t i = 0; i < all.count; i++) {
		scoped_buffer row = { 0 };

		format_checkpoint(&row, &all.items[i]);
		if (cli_flag(call, "json"))
			print_as_json(&all.items[i]);
		else
			print_line("%s", row.data);
	}
	if (!all.count && !cli_flag(call, "json"))
		say("session %s has no checkpoints yet", session->id);
	return 0;
}

const struct subcommand command_checkpoints = {
	.name = "checkpoints",
	.usage = "[--json]",
	.summary = "List earlier states of the jail's workspace",
	.details = "They include git's state, and leave out ignored files and files over 256 MiB.",
	.options = OPTIONS(OPTION_JSON),
	.flags = READS_PACK,
	.run = checkpoints,
};
