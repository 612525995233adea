#include "core/review/saved_changes.h"

#include "core/util/path.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/tree.h"

#define WARNINGS_MAX 100

void review_warn(struct review *review, const char *path, const char *what)
{
	struct strlist *warnings = &review->warnings;
	scoped_free char *shown = part_path(review->overlay.session, path);

	if (warnings->count < WARNINGS_MAX)
		strlist_adopt(warnings, *path ? xasprintf("%s %s", shown, what) : xstrdup(what));
	else if (warnings->count == WARNINGS_MAX)
		strlist_add(warnings, "more warnings are left out");
}

struct pack_reader {
	struct review *review;
	struct table seen;
};

static bool is_usable(const struct file_state *state)
{
	return state->kind == KIND_ABSENT || (file_state_has_content(state) && *state->digest.hex);
}

static void add_change(struct review *review, const char *path, const struct base *base,
		       const struct file_state *new, bool guessed)
{
	if (!file_state_same(&base->state, new))
		*array_push(review->changes, review->count) = (struct change){
			.path = xstrdup(path),
			.old.state = base->state,
			.new.state = *new,
			.guessed = guessed,
			.base = *base,
		};
}

static int read_change(void *context, const json_t *record, struct error *err)
{
	struct pack_reader *reader = context;
	scoped_free char *path = field_bytes(record, "path");
	const struct base_history *known =
		path ? bases_get(&reader->review->overlay.bases, path) : NULL;
	const struct file_state new = file_state_from_json(record);
	struct base base;

	if (!path) {
		review_warn(reader->review, "", field_text(record, "warning"));
		return 0;
	}
	if (!path_is_plain(path) || tree_is_reserved(path))
		return error_set(err, "%.200s is not a valid path for a change", path);
	if (!known || !is_usable(&known->now.state) || !is_usable(&new) ||
	    table_put(&reader->seen, path, reader))
		return error_set(err, "the change of %.200s is damaged", path);
	base = known->now;
	/* Another machine's times must never pass for those of a file here. */
	base.state.mtime = base.state.ctime = 0;
	add_change(reader->review, path, &base, &new,
		   field_flag(record, "guessed") && !base.exported);
	return 0;
}

int saved_changes_of_pack(struct review *review, struct error *err)
{
	struct pack_reader reader = { .review = review };
	int result = json_log_read(review->overlay.session->dir, SAVED_CHANGES_LOG, NULL,
				   read_change, &reader, err);

	table_free(&reader.seen, NULL);
	return result < 0 ? error_wrap(err, "the pack's changes are refused") : 0;
}

int saved_changes_of_moment(struct review *review, const struct review_moment *moment,
			    struct error *err)
{
	scoped_checkpoints checkpoints = { 0 };

	if (checkpoints_read(&checkpoints, review->overlay.session, err) < 0)
		return -1;
	table_foreach(entry, &checkpoints.latest) {
		scoped_free char *path = part_path(review->overlay.session, entry->key);
		int64_t limit = table_has(&moment->early, path)
					? MAX(moment->next_checkpoint, moment->checkpoint)
					: moment->checkpoint;
		const struct saved_file *file = entry->value, *first = NULL;
		struct base base = { 0 };

		while (file && file->checkpoint > limit)
			file = file->previous;
		/* A sync has made the user's file the base. */
		for (first = file; first && first->previous && !first->move;)
			first = first->previous;
		if (!first)
			continue;
		base.state = first->move && first->move->after.source == BASE_IN_BLOBS
				     ? first->move->after.state
				     : first->before;
		if (!file_state_has_content(&base.state))
			base.state = (struct file_state){ 0 };
		if (is_usable(&base.state) && is_usable(&file->after) && *entry->key)
			add_change(review, entry->key, &base, &file->after, false);
		else
			review_warn(review, entry->key,
				    "has changed, but no checkpoint has its content");
	}
	strlist_sort(&review->warnings);
	return 0;
}
