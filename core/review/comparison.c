#include "core/review/comparison.h"

#include "core/review/merge.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/progress.h"
#include "core/workspace/hidden.h"

const char *comparison_name(const struct comparison *self, int side)
{
	return self->sessions[side]->name ?: self->sessions[side]->id;
}

const struct overlay *comparison_overlay(const struct comparison *self)
{
	return &self->directories->reviews[0]->overlay;
}

static const struct session *find_directory(const struct session *session, const char *workspace)
{
	session_foreach_directory(each, session)
		if (text_equal(each->workspace, workspace))
			return each;
	return NULL;
}

static void pair_directories(struct comparison *self)
{
	for (int side = 0; side < 2; side++) {
		const struct session *session = self->sessions[side];

		session_foreach_directory(own, session) {
			const struct session *other =
				find_directory(self->sessions[!side], own->workspace);

			if (!other)
				strlist_adopt(&self->notices,
					      xasprintf("%s is not compared, since only %s has it",
							own->prefix, comparison_name(self, side)));
			else if (!side)
				*array_push(self->directories, self->directory_count) =
					(struct compared_directory){ .sides = { own, other } };
		}
	}
}

int comparison_open(struct comparison *self, const char *a, const char *b, struct error *err)
{
	const struct session *first, *second;

	if (session_open(&self->sessions[0], a, err) < 0 ||
	    session_open(&self->sessions[1], b, err) < 0)
		return -1;
	first = self->sessions[0];
	second = self->sessions[1];
	if (first->pack || second->pack)
		return error_set(err, "a pack cannot be compared with a session");
	if (text_equal(first->id, second->id))
		return error_set(err, "both are session %s; name two different sessions",
				 first->id);
	if (!text_equal(first->workspace, second->workspace))
		return error_set(err,
				 "only sessions of one workspace can be compared, but %s is of %s "
				 "and %s is of %s",
				 comparison_name(self, 0), first->workspace,
				 comparison_name(self, 1), second->workspace);
	pair_directories(self);
	return 0;
}

/* Returns 1 if both sessions have the same base. One whose content is lost is unlike any other. */
static int have_same_base(struct review *const *reviews, const char *path, struct error *err)
{
	struct base bases[2];

	for (int side = 0; side < 2; side++) {
		bases[side] = overlay_base(&reviews[side]->overlay, path);
		if (overlay_hash_base(&reviews[side]->overlay, path, &bases[side], err) < 0)
			return err->code == ESTALE ? 0 : -1;
	}
	return file_state_same_content(&bases[0].state, &bases[1].state);
}

/* Where the merge conflicts, the session's own version wins. */
static int merge_with_workspace(struct side *out, struct side_origin *origin,
				const struct change *change, struct error *err)
{
	scoped_change own = { 0 };
	scoped_merge merge = { 0 };

	if (change_open_copy(&own, change, origin->overlay, err) < 0 ||
	    merge_change(&merge, &own, origin->overlay, true, FAVOUR_THEIRS, err) < 0)
		return -1;
	if (merge.conflict || file_state_same(&merge.result.state, &own.new.state))
		return 0;
	origin->is_merged = true;
	out->state = merge.result.state;
	out->source = merge.result.text.starts				    ? IN_MEMORY
		      : file_state_same_digest(&out->state, &own.new.state) ? own.new.source
									    : IN_WORKSPACE;
	if (out->source == IN_WORKSPACE) {
		origin->host_path = change->from;
		out->state.mtime = merge.host.state.mtime;
		out->state.ctime = merge.host.state.ctime;
	}
	buffer_add(&origin->bytes, buffer_text(&merge.result.text.bytes),
		   merge.result.text.bytes.length);
	return 0;
}

/* Whether the path is the new name of a file that the workspace still has under its old one. */
static bool is_unapplied_rename(const struct change *change, const struct overlay *overlay,
				const char *path)
{
	struct stat status;

	return change && change->from && text_equal(change->path, path) &&
	       file_stat_beneath(overlay->workspace, path, &status) < 0 &&
	       file_stat_beneath(overlay->workspace, change->from, &status) == 0;
}

/* `change` is the session's change of that path, or of a rename from or to it, or NULL. */
static int find_side(struct side *out, struct side_origin *origin, const struct change *change,
		     bool has_same_base, struct error *err)
{
	struct change own = { .path = origin->path };

	if (change) {
		if (text_equal(change_old_path(change), origin->path))
			own.old = change->old;
		if (text_equal(change->path, origin->path))
			own.new = change->new;
		if (is_unapplied_rename(change, origin->overlay, origin->path)) {
			own.from = change->from;
			own.old = change->old;
		}
		own.guessed = change->guessed;
		*out = own.new;
		return has_same_base ? 0 : merge_with_workspace(out, origin, &own, err);
	}
	if (has_same_base || hidden_covers(&origin->overlay->hidden, origin->path)) {
		const struct base base = overlay_base(origin->overlay, origin->path);

		*out = (struct side){ base.state, .source = side_source_of(&base) };
	} else {
		origin->is_merged = true;
		out->source = IN_WORKSPACE;
		if (file_state_stat(&out->state, origin->overlay->workspace, origin->path, err) < 0)
			return -1;
	}
	if (!file_state_has_content(&out->state))
		*out = (struct side){ 0 };
	return 0;
}

static int compare_path(struct comparison *self, const struct compared_directory *directory,
			const struct table *changed, const char *path, struct error *err)
{
	int has_same_base = have_same_base(directory->reviews, path, err);
	scoped_change change = { .path = part_path(directory->sides[0], path) };

	for (int side = 0; side < 2 && has_same_base > 0; side++) {
		const struct change *own = table_get(&changed[side], path);

		if (is_unapplied_rename(own, &directory->reviews[side]->overlay, path))
			has_same_base = have_same_base(directory->reviews, own->from, err);
	}
	for (int side = 0; side < 2; side++) {
		struct side_origin *origin = xcalloc(1, sizeof(*origin));
		struct side *out = side ? &change.new : &change.old;

		*origin = (struct side_origin){ &directory->reviews[side]->overlay,
						.path = xstrdup(path) };
		*array_push(self->origins, self->origin_count) = origin;
		if (has_same_base < 0 ||
		    find_side(out, origin, table_get(&changed[side], path), has_same_base, err) < 0)
			return -1;
		out->origin = origin;
	}
	if (change_open(&change, comparison_overlay(self), err) < 0)
		return -1;
	change_close(&change);
	if (change.hunk_count) {
		*array_push(self->changes, self->count) = change;
		change = (struct change){ 0 };
	}
	return 0;
}

static int scan_directory(struct comparison *self, struct compared_directory *directory,
			  struct table changed[2], struct error *err)
{
	size_t done = 0;

	for (int side = 0; side < 2; side++) {
		if (review_open_brief(&directory->reviews[side], directory->sides[side], err) < 0)
			return error_wrap(err, "session %s", comparison_name(self, side));
		array_foreach(struct change, change, directory->reviews[side]->changes,
			      directory->reviews[side]->count) {
			table_put(&changed[side], change->path, change);
			table_put(&changed[side], change_old_path(change), change);
		}
	}
	for (int side = 0; side < 2; side++) {
		table_foreach(entry, &changed[side]) {
			progress_report("comparing files", done++,
					changed[0].count + changed[1].count);
			if (!(side && table_has(&changed[0], entry->key)) &&
			    compare_path(self, directory, changed, entry->key, err) < 0)
				return -1;
		}
	}
	return 0;
}

int comparison_scan(struct comparison *self, struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < self->directory_count && result == 0; i++) {
		struct table changed[2] = { 0 };

		result = scan_directory(self, &self->directories[i], changed, err);
		table_free(&changed[0], NULL);
		table_free(&changed[1], NULL);
	}
	changes_sort(self->changes, self->count);
	return result;
}

void comparison_free(struct comparison *self)
{
	changes_free(self->changes, self->count);
	for (size_t i = 0; i < self->origin_count; i++) {
		free(self->origins[i]->path);
		buffer_free(&self->origins[i]->bytes);
		free(self->origins[i]);
	}
	free(self->origins);
	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; i < self->directory_count; i++)
			review_free(self->directories[i].reviews[side]);
		session_free(self->sessions[side]);
	}
	free(self->directories);
	strlist_free(&self->notices);
	*self = (struct comparison){ 0 };
}
