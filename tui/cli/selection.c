#include "tui/cli/selection.h"

#include "core/util/path.h"

int selection_read(struct selection *selection, const struct invocation *call, struct error *err)
{
	const struct session *session = call->session;
	scoped_free char *cwd = cli_flag(call, "workspace") ? NULL : getcwd(NULL, 0);
	scoped_free char *parent = path_parent(session->workspace);
	const char *start = cwd && path_beneath(cwd, session->workspace) ? cwd : session->workspace;

	if (cli_flag(call, "hunk")) {
		scoped_strlist ids = { 0 };

		cli_values(call, "hunk", &ids);
		strlist_extend(&ids, &call->operands);
		for (size_t i = 0; i < ids.count; i++)
			table_put(&selection->hunks, ids.items[i], NULL);
		return 0;
	}
	for (size_t i = 0; i < call->operands.count; i++) {
		const char *given = call->operands.items[i];
		scoped_free char *joined = *given == '/' ? xstrdup(given) : path_join(start, given);
		scoped_free char *absolute = path_normalise(joined);
		scoped_free char *relative = path_relative(absolute, session->workspace);
		const char *inner;
		const char *path = part_locate(session, relative, &inner) != session
					   ? relative
					   : path_beneath(absolute, session->workspace);
		const char *beside = path || session->pack ? NULL : path_beneath(absolute, parent);
		scoped_free char *name =
			beside && *beside ? xstrndup(beside, strcspn(beside, "/")) : NULL;

		if (i && (name || selection->beside) && !text_equal(name, selection->beside))
			return error_set(err, "paths beside the workspace must all be in one "
					      "directory, and cannot be mixed with others");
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

static bool is_beneath(const struct change *change, const char *directory)
{
	return change_path_is_beneath(change->path, directory) ||
	       (change->from && change_path_is_beneath(change->from, directory)) ||
	       (change->other_half && change_path_is_beneath(change->other_half, directory));
}

/* Whether the path of the change that is beneath the directory is an ignored one. */
static bool is_ignored_beneath(const struct change *change, const char *directory)
{
	if (change->ignored)
		return true;
	return path_beneath(change->path, directory) ? change->path_is_ignored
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
			strlist_add(&selection->ignored_directories, path);
	}
	return NULL;
}

static bool is_beneath_any(const struct change *change, const struct strlist *directories)
{
	for (size_t i = 0; i < directories->count; i++)
		if (is_beneath(change, directories->items[i]))
			return true;
	return false;
}

enum selected selection_matches(struct selection *selection, const struct change *change)
{
	if (selection->hunks.count)
		return SELECTED_NOT;
	if (table_has(&selection->exact, change->path))
		return SELECTED_EXACTLY;
	if (change->other_half && table_has(&selection->exact, change->other_half))
		return SELECTED_IN_BULK;
	if (selection->paths.count && !is_beneath_any(change, &selection->paths))
		return SELECTED_NOT;
	if (!change->ignored || is_beneath_any(change, &selection->ignored_directories))
		return SELECTED_IN_BULK;
	selection->skipped++;
	return SELECTED_NOT;
}

bool selection_matches_hunk(struct selection *selection, const struct hunk *hunk)
{
	if (!table_has(&selection->hunks, hunk->id))
		return false;
	selection->hunks_found += !table_put(&selection->hunks, hunk->id, selection);
	return true;
}

bool selection_missing_hunk(const struct selection *selection)
{
	return selection->hunks_found < selection->hunks.count;
}

int selection_check_hunks(const struct selection *selection, struct error *err)
{
	table_foreach(entry, &selection->hunks)
		if (strlen(entry->key) < HUNK_ID_LENGTH)
			return error_set(err,
					 "there is no hunk %s; give all %d characters of its id",
					 entry->key, HUNK_ID_LENGTH);
	table_foreach(entry, &selection->hunks)
		if (!entry->value)
			return error_set(
				err,
				"there is no hunk %s now, so nothing was changed; 'fumehood "
				"changes' lists the ids",
				entry->key);
	return 0;
}

void selection_report(const struct selection *selection, const struct review *review)
{
	say_each("warning: ", &review->warnings);
	if (selection->skipped)
		say("skipped %zu ignored file%s; 'fumehood changes' lists %s, and naming a path "
		    "includes it",
		    selection->skipped, plural(selection->skipped),
		    selection->skipped == 1 ? "it" : "them");
}

void selection_free(struct selection *selection)
{
	free(selection->beside);
	strlist_free(&selection->paths);
	strlist_free(&selection->ignored_directories);
	table_free(&selection->exact, NULL);
	table_free(&selection->hunks, NULL);
}
