#include "tui/cli/selection.h"

#include "core/base/path.h"
#include "tui/cli/output.h"

int selection_read(struct selection *selection, const struct invocation *call,
		   const struct session *session, struct error *err)
{
	scoped_free char *cwd = cli_flag(call, "workspace") ? NULL : getcwd(NULL, 0);
	scoped_free char *parent = path_parent(session->workspace);
	const char *start = cwd && path_beneath(cwd, session->workspace) ? cwd : session->workspace;

	for (size_t i = 0; i < call->operands.count; i++) {
		const char *given = call->operands.items[i];
		scoped_free char *joined = *given == '/' ? xstrdup(given) : path_join(start, given);
		scoped_free char *absolute = path_normalise(joined);
		const char *path = path_beneath(absolute, session->workspace);
		const char *beside = path || session->pack ? NULL : path_beneath(absolute, parent);
		scoped_free char *name =
			beside && *beside ? xstrndup(beside, strcspn(beside, "/")) : NULL;

		if (i && (name || selection->beside) && !text_equal(name, selection->beside))
			return error_set(err, "what is beside the workspace goes one directory at "
					      "a time, and by itself");
		if (name && !i)
			selection->beside = xstrdup(name);
		path = name ? beside : path;
		if (!path || !*given)
			return error_set(err, "'%s' is not in the workspace, %s", given,
					 session->workspace);
		strlist_add(&selection->paths, path);
		table_put(&selection->exact, path, NULL);
	}
	return 0;
}

static bool is_beneath(const struct change *change, const char *folder)
{
	return path_beneath(change->path, folder) ||
	       (change->from && path_beneath(change->from, folder)) ||
	       (change->other_half && path_beneath(change->other_half, folder));
}

/* Whether the path of the change that is beneath the folder is an ignored one. */
static bool is_ignored_beneath(const struct change *change, const char *folder)
{
	if (change->ignored)
		return true;
	return path_beneath(change->path, folder) ? change->path_is_ignored
						  : change->other_path_is_ignored;
}

const char *selection_check(struct selection *selection, const struct review *review)
{
	for (size_t i = 0; i < selection->paths.count; i++) {
		const char *path = selection->paths.items[i];
		size_t found = 0, ignored = 0;

		if (review_find(review, path) || !*path)
			continue;
		for (size_t j = 0; j < review->count; j++) {
			if (!is_beneath(&review->changes[j], path))
				continue;
			found++;
			ignored += is_ignored_beneath(&review->changes[j], path);
		}
		if (!found)
			return path;
		if (found == ignored)
			strlist_add(&selection->ignored_folders, path);
	}
	return NULL;
}

static bool is_beneath_any(const struct change *change, const struct strlist *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (is_beneath(change, folders->items[i]))
			return true;
	return false;
}

enum selected selection_takes(struct selection *selection, const struct change *change)
{
	if (table_has(&selection->exact, change->path))
		return SELECTED_EXACTLY;
	if (change->other_half && table_has(&selection->exact, change->other_half))
		return SELECTED_IN_BULK;
	if (selection->paths.count && !is_beneath_any(change, &selection->paths))
		return SELECTED_NOT;
	if (!change->ignored || is_beneath_any(change, &selection->ignored_folders))
		return SELECTED_IN_BULK;
	selection->skipped++;
	return SELECTED_NOT;
}

void selection_report(const struct selection *selection, const struct review *review)
{
	for (size_t i = 0; i < review->warnings.count; i++)
		say("warning: %s", review->warnings.items[i]);
	if (selection->skipped)
		say("skipped %zu ignored file%s; 'fumehood changes' lists %s, and a path takes one",
		    selection->skipped, plural(selection->skipped),
		    selection->skipped == 1 ? "it" : "them");
}

void selection_free(struct selection *selection)
{
	free(selection->beside);
	strlist_free(&selection->paths);
	strlist_free(&selection->ignored_folders);
	table_free(&selection->exact, NULL);
}
