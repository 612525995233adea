#include "tui/cli/work.h"

#include "core/workspace/sync.h"
#include "tui/output/format.h"
#include "tui/output/output.h"

void print_commits(const struct branch *branch, const char *indent)
{
	for (size_t i = 0; i < branch->count; i++) {
		const struct branch_commit *commit = &branch->commits[i];

		print_line("%s%.10s %s", indent, commit->id, commit->subject);
		for (size_t j = 0; j < commit->count; j++) {
			scoped_buffer line = { 0 };

			format_change_line(&line, &commit->changes[j]);
			print_line("%s    %s", indent, line.data);
		}
		for (size_t j = 0; j < commit->submodules.count; j++)
			print_line("%s    submodule %s", indent, commit->submodules.items[j]);
	}
}

void print_work(struct review *review, struct work *work)
{
	if (work->count)
		print_line("Other work:");
	for (size_t i = 0; i < work->count; i++) {
		const struct work_item *item = &work->items[i];
		scoped_buffer phrase = { 0 }, command = { 0 };
		scoped_branch branch = { 0 };
		struct error err;

		format_work(&phrase, item);
		work_add_command(&command, item);
		print_line("  %s", phrase.data);
		if (item->kind == WORK_COMMITS &&
		    branch_open(&branch, review, work, item->name, NULL, &err) < 0)
			print_line("    %s", err.message);
		print_commits(&branch, "    ");
		if (command.length)
			print_line("    to export: %s", command.data);
	}
}

void print_work_as_json(const struct work *work)
{
	for (size_t i = 0; i < work->count; i++) {
		const struct work_item *item = &work->items[i];
		scoped_json *object = json_pack("{ss sI}", "kind", work_kind_names[item->kind],
						"count", (json_int_t)item->count);

		field_set_text(object, "name", item->name);
		field_set_text(object, "commit", item->tip);
		field_set_text(object, "detail", item->detail);
		print_json(object);
	}
}

void warn_of_work(const struct work *work)
{
	scoped_buffer phrase = { 0 };

	if (!work->count)
		return;
	work_add_phrase(&phrase, work->items);
	say("the session also has %s%s; see 'fumehood changes --work'", phrase.data,
	    work->count > 1 ? ", and more" : "");
}

void warn_if_behind(const struct session *session)
{
	scoped_free char *reason = sync_why_behind(session);

	if (reason)
		say("session %s is behind, since %s; 'fumehood sync' catches it up", session->id,
		    reason);
}
