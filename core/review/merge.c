#include "core/review/merge.h"

#include "core/secrets/scanner.h"
#include "core/workspace/text_diff.h"

static void copy_side(struct side *to, const struct side *from)
{
	to->state = from->state;
	if (from->text.starts)
		text_set(&to->text, &from->text.bytes);
}

/* Completes a side whose bytes were just composed. */
static void finish_text(struct side *side)
{
	text_split(&side->text);
	side->state.digest = hash_bytes(buffer_text(&side->text.bytes), side->text.bytes.length);
	side->state.size = (off_t)side->text.bytes.length;
}

static bool is_chosen(const struct change *change, enum hunk_kind kind)
{
	for (size_t i = 0; i < change->hunk_count; i++)
		if (change->hunks[i].kind == kind && hunk_is_chosen(&change->hunks[i]))
			return true;
	return false;
}

void merge_find_wanted(struct merge *merge, const struct change *change, bool everything)
{
	const struct side *side =
		everything || is_chosen(change, HUNK_WHOLE) ? &change->new : &change->old;
	struct side *wanted = &merge->wanted;

	merge->renames = change->from && (everything || is_chosen(change, HUNK_RENAME));
	copy_side(wanted, side);
	if (everything)
		return;
	if (is_chosen(change, HUNK_TEXT)) {
		text_free(&wanted->text);
		change_compose(change, &wanted->text.bytes);
		if (change->old.state.kind == KIND_ABSENT)
			wanted->state = change->new.state;
		finish_text(wanted);
		if (change->new.state.kind == KIND_ABSENT && !wanted->text.bytes.length)
			wanted->state = (struct file_state){ 0 };
	}
	if (is_chosen(change, HUNK_MODE))
		wanted->state.kind = change->new.state.kind;
}

static int stat_host(struct file_state *out, const struct overlay *overlay, const char *path,
		     struct error *err)
{
	overlay = overlay_holding(overlay, &path);
	return file_state_stat(out, overlay->workspace, path, err);
}

static int read_host(struct side *host, const struct overlay *overlay, const char *path,
		     struct error *err)
{
	scoped_fd int fd = -1;

	overlay = overlay_holding(overlay, &path);
	host->source = IN_WORKSPACE;
	if (file_state_open(&host->state, &fd, overlay->workspace, path, err) < 0 ||
	    side_read(host, fd, path, err) < 0)
		return -1;
	/* Whether a directory can be replaced is decided later, by transaction_prepare. */
	if (host->state.kind == KIND_DIRECTORY)
		host->state = (struct file_state){ 0 };
	if (!host->text.starts)
		text_free(&host->text);
	return 0;
}

static bool differs_only_where_redacted(const struct text *base, const struct text *host)
{
	for (size_t line = 0; base->count == host->count && line < base->count; line++) {
		size_t length, host_length;
		const char *ours = text_lines(base, line, 1, &length);
		const char *theirs = text_lines(host, line, 1, &host_length);

		if ((length != host_length || memcmp(ours, theirs, length) != 0) &&
		    !memmem(ours, length, SECRET_REDACTED, strlen(SECRET_REDACTED)))
			return false;
	}
	return base->count == host->count && strstr(buffer_text(&base->bytes), SECRET_REDACTED);
}

/* Applies the edits of a pack's redacted base to the clone's file by line number. Returns 1. */
static int merge_redacted(struct merge *merge, const struct text *base, struct error *err)
{
	const struct text *host = &merge->host.text;
	struct buffer *out = &merge->result.text.bytes;
	scoped_edits edits = { 0 };
	size_t line = 0;

	if (text_diff(&edits, base, &merge->wanted.text, err) < 0)
		return -1;
	array_foreach(const struct edit, edit, edits.items, edits.count) {
		lines_append(out, host, line, edit->old_start - line);
		lines_append(out, &merge->wanted.text, edit->new_start, edit->new_count);
		line = edit->old_start + edit->old_count;
	}
	lines_append(out, host, line, host->count - line);
	return 1;
}

static int merge_files(struct merge *merge, const struct side *base, enum favour favour,
		       struct error *err)
{
	const struct side *host = &merge->host, *wanted = &merge->wanted;
	int clean;

	copy_side(&merge->result,
		  file_state_same_digest(&wanted->state, &base->state) ? host : wanted);
	merge->result.state.kind =
		wanted->state.kind == base->state.kind ? host->state.kind : wanted->state.kind;
	if (file_state_same_digest(&host->state, &base->state) ||
	    file_state_same_digest(&host->state, &wanted->state) ||
	    file_state_same_digest(&wanted->state, &base->state))
		return 0;
	text_free(&merge->result.text);
	if (!host->text.starts || !wanted->text.starts || !base->text.starts) {
		merge->conflict = "you changed it too, and a binary file cannot be merged";
		return 0;
	}
	clean = differs_only_where_redacted(&base->text, &host->text)
			? merge_redacted(merge, &base->text, err)
			: text_merge(&merge->result.text.bytes, &base->text.bytes,
				     &host->text.bytes, &wanted->text.bytes, favour, err);
	finish_text(&merge->result);
	if (clean == 0)
		merge->conflict = base->state.kind == KIND_ABSENT
					  ? "you made a file of that name too"
					  : "you changed the same lines";
	return clean < 0 ? -1 : 0;
}

static int merge_states(struct merge *merge, const struct change *change, enum favour favour,
			struct error *err)
{
	const struct file_state *base = &change->old.state;
	const struct file_state *host = &merge->host.state, *wanted = &merge->wanted.state;

	if (file_state_same(host, wanted) || (file_state_same(host, base) && !change->guessed))
		copy_side(&merge->result, &merge->wanted);
	else if (change->guessed)
		merge->conflict = "you changed it too, and the jail's base is unknown";
	else if (file_state_is_file(host) && file_state_is_file(wanted) &&
		 base->kind != KIND_SYMLINK)
		return merge_files(merge, &change->old, favour, err);
	else if (host->kind == KIND_ABSENT)
		merge->conflict =
			"you deleted it, and the jail changed it; if you renamed it, sync first";
	else if (wanted->kind == KIND_ABSENT &&
		 strstr(buffer_text(&change->old.text.bytes), SECRET_REDACTED))
		merge->conflict = "the jail deleted it, but the pack's copy is redacted and cannot "
				  "be compared; delete it yourself";
	else if (wanted->kind == KIND_ABSENT)
		merge->conflict = "you changed it, and the jail deleted it";
	else
		merge->conflict =
			"you changed it too, and a link or a special file cannot be merged";
	return 0;
}

int merge_change(struct merge *merge, const struct change *change, const struct overlay *overlay,
		 bool everything, enum favour favour, struct error *err)
{
	struct file_state target = { 0 };

	merge_find_wanted(merge, change, everything);
	if (read_host(&merge->host, overlay, change_old_path(change), err) < 0 ||
	    merge_states(merge, change, favour, err) < 0 ||
	    (merge->renames && stat_host(&target, overlay, change->path, err) < 0))
		return -1;
	if (target.kind != KIND_ABSENT && target.kind != KIND_DIRECTORY)
		merge->conflict = "you made a file with its new name";
	return 0;
}

int merge_would_succeed(const struct change *change, const struct overlay *overlay,
			struct error *err)
{
	scoped_merge merge = { 0 };
	struct file_state host;

	if (stat_host(&host, overlay, change_old_path(change), err) < 0)
		return -1;
	/* Most files were not touched, and need not be read for a mere warning. */
	if (!change->guessed && !change->from && file_state_untouched(&host, &change->old.state))
		return 1;
	return merge_change(&merge, change, overlay, true, FAVOUR_NONE, err) < 0 ? -1
										 : !merge.conflict;
}

int merge_sides(struct merge *merge, const struct side *base, struct error *err)
{
	const struct change change = { .old = *base };

	return merge_states(merge, &change, FAVOUR_NONE, err);
}

void merge_free(struct merge *merge)
{
	text_free(&merge->wanted.text);
	text_free(&merge->host.text);
	text_free(&merge->result.text);
}
