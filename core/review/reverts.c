#include "core/review/reverts.h"

#include "core/base/file.h"

#define NAMES_MAX 16

/* The paths that a file has had, newest first, with what happened at each. */
struct names {
	const char *paths[NAMES_MAX];
	const struct base_history *histories[NAMES_MAX];
	size_t count;
};

static struct names list_names(const struct overlay *overlay, const char *path)
{
	const struct base_history *history;
	struct names names = { 0 };

	while (path && names.count < NAMES_MAX && (history = bases_get(&overlay->bases, path))) {
		names.paths[names.count] = path;
		names.histories[names.count++] = history;
		path = history->renamed_from;
	}
	return names;
}

static struct base complete(const struct overlay *overlay, const char *path,
			    const struct base *base)
{
	return base->source == BASE_IN_SNAPSHOT ? overlay_snapshot_base(overlay, path) : *base;
}

/* A file that the user deleted comes back if at least half of its lines do. */
static int keeps_half(const struct text *earlier, const struct text *later, struct error *err)
{
	scoped_edits edits = { 0 };
	size_t removed = 0;

	if (text_diff(&edits, earlier, later, err) < 0)
		return -1;
	for (size_t i = 0; i < edits.count; i++)
		removed += edits.items[i].old_count;
	return earlier->count && 2 * removed <= earlier->count;
}

static int reverts_to(const struct change *change, const struct overlay *overlay, const char *path,
		      struct base earlier, struct error *err)
{
	const struct file_state *old = &change->old.state, *new = &change->new.state;
	scoped_text text = { 0 };
	int is_text;

	if (!file_state_has_content(&earlier.state))
		return 0;
	if (overlay_hash_base(overlay, path, &earlier, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	if (file_state_same(&earlier.state, old) || file_state_same(&earlier.state, new))
		return !file_state_same(&earlier.state, old);
	if (change->whole)
		return 0;
	if ((is_text = overlay_read_base(&text, overlay, path, &earlier, err)) <= 0)
		return is_text;
	return old->kind ? text_reverts_edit(&text, &change->old.text, &change->new.text, err)
			 : keeps_half(&text, &change->new.text, err);
}

/* The key of a line is its text after the sign that a patch would give it. */
static char *key_of(char sign, const struct text *text, size_t line)
{
	size_t length;
	const char *start = text_lines(text, line, 1, &length);

	return xasprintf("%c%.*s", sign, (int)length, start);
}

static void add_keys(struct strlist *out, const struct edits *edits, const struct text *old,
		     const struct text *new, const char signs[2])
{
	for (const struct edit *edit = edits->items; edit < edits->items + edits->count; edit++) {
		for (size_t i = 0; i < edit->old_count; i++)
			strlist_adopt(out, key_of(signs[0], old, edit->old_start + i));
		for (size_t i = 0; i < edit->new_count; i++)
			strlist_adopt(out, key_of(signs[1], new, edit->new_start + i));
	}
}

/* `changed` has the keys of the change's lines. Where lines cannot tell, the answer is yes. */
static int opposes(const struct table *changed, const struct overlay *overlay, const char *path,
		   const struct base_move *edit, struct error *err)
{
	const struct base before = complete(overlay, path, &edit->before);
	scoped_text old = { 0 }, new = { 0 };
	scoped_edits edits = { 0 };
	scoped_strlist reversed = { 0 };
	int is_text = overlay_read_base(&old, overlay, path, &before, err);

	if (is_text > 0)
		is_text = overlay_read_base(&new, overlay, path, &edit->after, err);
	if (is_text < 0 || (is_text && text_diff(&edits, &old, &new, err) < 0))
		return -1;
	add_keys(&reversed, &edits, &old, &new, "+-");
	for (size_t i = 0; i < reversed.count; i++)
		if (table_has(changed, reversed.items[i]))
			return 1;
	return !edits.count;
}

/* Taking out what the jail itself wrote, and the user only applied, reverts nothing of theirs. */
static int has_users_lines(const struct change *change, const struct overlay *overlay,
			   const struct names *names, struct error *err)
{
	scoped_strlist keys = { 0 };
	struct table changed = { 0 };
	int result = !change->edits.count;

	add_keys(&keys, &change->edits, &change->old.text, &change->new.text, "-+");
	for (size_t i = 0; i < keys.count; i++)
		table_put(&changed, keys.items[i], NULL);
	for (size_t i = 0; i < names->count; i++)
		for (size_t j = 0; !result && j < names->histories[i]->user_edit_count; j++)
			result = opposes(&changed, overlay, names->paths[i],
					 &names->histories[i]->user_edits[j], err);
	table_free(&changed, NULL);
	return result;
}

static int reverts_at(const struct change *change, const struct overlay *overlay, const char *path,
		      const struct base_history *history, struct error *err)
{
	int result = history->user_edit_count
			     ? reverts_to(change, overlay, path,
					  overlay_snapshot_base(overlay, path), err)
			     : 0;

	for (size_t i = 0; !result && i < history->user_edit_count; i++) {
		const struct base_move *edit = &history->user_edits[i];
		const struct base before = complete(overlay, path, &edit->before);

		/* A rewind or an export can come between one edit and the next. */
		if (i && !file_state_same(&edit[-1].after.state, &before.state))
			result = reverts_to(change, overlay, path, edit[-1].after, err);
		if (!result)
			result = reverts_to(change, overlay, path, before, err);
	}
	return result;
}

int change_reverts_user_edit(const struct change *change, const struct overlay *overlay,
			     struct error *err)
{
	const struct names names = list_names(overlay, change_old_path(change));
	size_t user_edits = 0;
	int result;

	for (size_t i = 0; i < names.count; i++)
		user_edits += names.histories[i]->user_edit_count;
	/* Deleting a file takes all of the user's edits with it. */
	if (!user_edits || !change->new.state.kind)
		return user_edits > 0;
	if ((result = has_users_lines(change, overlay, &names, err)) <= 0)
		return result;
	for (size_t i = 0; i < names.count; i++)
		if ((result = reverts_at(change, overlay, names.paths[i], names.histories[i], err)))
			break;
	return result;
}
