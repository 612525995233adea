/* The commands that list checkpoints, and rewind or sync the jail's workspace. */
#include "core/workspace/checkpoints.h"
#include "core/session/view.h"
#include "core/util/clock.h"
#include "core/workspace/rewind.h"
#include "core/workspace/sync.h"
#include "tui/cli/command.h"
#include "tui/output/format.h"

static json_t *checkpoint_to_json(const struct checkpoint *checkpoint,
				  const struct all_checkpoints *all)
{
	json_t *object = json_pack("{sI}", "id", (json_int_t)checkpoint->id);
	scoped_strlist saved = { 0 };
	scoped_strlist too_large = { 0 };
	char time[32];

	session_foreach_directory(each, all->session) {
		const struct checkpoints *own = &all->of[each->index];
		const size_t at = (size_t)checkpoint->id - 1;

		for (size_t i = 0; at < own->count && i < own->items[at].count; i++) {
			const struct saved_file *file = &own->items[at].files[i];

			strlist_adopt(file_state_is_saved(&file->after) ? &saved : &too_large,
				      part_path(each, file->path));
		}
	}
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
	return object;
}

static int checkpoints(struct invocation *call, struct error *err)
{
	scoped_all_checkpoints all = { 0 };

	if (cli_open_session(call, false, err) < 0 ||
	    checkpoints_read_all(&all, call->session, err) < 0)
		return -1;
	for (size_t i = 0; i < all.of->count; i++) {
		const struct checkpoint total = checkpoints_total(&all, i);
		scoped_json *json = checkpoint_to_json(&total, &all);
		scoped_buffer row = { 0 };

		format_checkpoint(&row, &total);
		cli_print(call, json, "%s", row.data);
	}
	if (!all.of->count && !cli_flag(call, "json"))
		say("session %s has no checkpoints yet", call->session->id);
	return 0;
}

const struct subcommand command_checkpoints = {
	.name = "checkpoints",
	.summary = "List earlier states of the jail's workspace",
	.details = "They include git's state, and leave out ignored files and files over 256 MiB.",
	.options = OPTIONS(OPTION_JSON),
	.flags = READS_PACK,
	.run = checkpoints,
};

static int rewind_session(struct invocation *call, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	struct rewind_result result = { 0 };
	int64_t id;
	int status;

	if (cli_number(call, "ID", call->operands.items[0], &id, err) < 0 ||
	    cli_open_session(call, true, err) < 0 || view_open(&jail_fs, call->session, err) < 0)
		return -1;
	status = rewind_to(&jail_fs, id, &result, err);
	if (status == 0) {
		say_each("", &result.notices);
		print_line("rewound %zu file%s%s in the jail; 'fumehood rewind %jd' undoes that",
			   result.changed, plural(result.changed),
			   result.changed_git ? " and git's state" : "",
			   (intmax_t)result.undo_checkpoint);
	}
	if (status == 0 && result.is_behind)
		say("that undid a sync, so the session is behind until 'fumehood sync' or its "
		    "next resume");
	strlist_free(&result.notices);
	return status;
}

const struct subcommand command_rewind = {
	.name = "rewind",
	.usage = "ID",
	.summary = "Restore the jail's workspace to a checkpoint",
	.details = "0 is the start of the session. Your real workspace is not touched.",
	.operands_min = 1,
	.operands_max = 1,
	.flags = NEEDS_WORKSPACE | MARKS_USED,
	.run = rewind_session,
};

static int sync_session(struct invocation *call, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_sync_result result = { 0 };
	scoped_buffer outcome = { 0 };
	const struct strlist *conflicts = &result.status.conflicts;
	bool keeps = cli_flag(call, "keep-conflicts");

	if (cli_open_session(call, true, err) < 0 || view_open(&jail_fs, call->session, err) < 0 ||
	    sync_run(&jail_fs, keeps ? SYNC_KEEP_CONFLICTS : SYNC_EXPLICIT, &result, err) < 0)
		return -1;
	say_each("", &result.notices);
	say_each("conflict: ", conflicts);
	if (conflicts->count && !keeps)
		return error_set(err,
				 "%zu conflict%s, so nothing was changed; resolve %s in 'fumehood "
				 "review', or leave markers for the assistant with 'fumehood sync "
				 "--keep-conflicts'",
				 conflicts->count, plural(conflicts->count),
				 conflicts->count == 1 ? "it" : "them");
	if (result.status.reason)
		return error_set(err, "%s, so nothing was changed; sync again when that has ended",
				 result.status.reason);
	format_sync(&outcome, &result);
	print_line("%s", outcome.data);
	return 0;
}

const struct subcommand command_sync = {
	.name = "sync",
	.summary = "Bring the workspace's files and commits into the jail",
	.details = "It rebases the jail's commits, and follows a switch to another branch. On a\n"
		   "conflict it exits 1, and changes nothing.",
	.options = OPTIONS({ "keep-conflicts", 0, NULL,
			     "continue, and leave conflict markers in the jail's files" }),
	.flags = NEEDS_WORKSPACE | MARKS_USED,
	.run = sync_session,
};
