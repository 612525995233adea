#include "core/review/merge.h"

#include "core/secrets/scanner.h"
#include "core/store/blob.h"
#include "core/workspace/text_diff.h"

static void set_content(struct content *to, const struct file_state *state,
			const struct buffer *bytes, bool in_memory)
{
	to->state = *state;
	to->in_memory = in_memory;
	buffer_truncate(&to->bytes, 0);
	if (in_memory)
		buffer_add(&to->bytes, buffer_text(bytes), bytes->length);
}

static void rehash(struct content *candidate)
{
	candidate->state.digest =
		hash_bytes(buffer_text(&candidate->bytes), candidate->bytes.length);
	candidate->state.size = (off_t)candidate->bytes.length;
}

static bool is_chosen(const struct change *change, enum hunk_kind kind)
{
	for (size_t i = 0; i < change->hunk_count; i++)
		if (change->hunks[i].kind == kind && hunk_is_chosen(&change->hunks[i]))
			return true;
	return false;
}

static void find_wanted(struct merge *merge, const struct change *change, bool everything)
{
	const struct side *side =
		everything || is_chosen(change, HUNK_WHOLE) ? &change->new : &change->old;
	struct content *wanted = &merge->wanted;

	merge->renames = change->from && (everything || is_chosen(change, HUNK_RENAME));
	set_content(wanted, &side->state, &side->text.bytes, side->text.starts);
	if (everything)
		return;
	if (is_chosen(change, HUNK_TEXT)) {
		buffer_truncate(&wanted->bytes, 0);
		change_compose(change, &wanted->bytes);
		if (change->old.state.kind == KIND_ABSENT)
			wanted->state = change->new.state;
		rehash(wanted);
		if (change->new.state.kind == KIND_ABSENT && !wanted->bytes.length)
			wanted->state = (struct file_state){ 0 };
	}
	if (is_chosen(change, HUNK_MODE))
		wanted->state.kind = change->new.state.kind;
}

static int read_host(struct content *host, const struct overlay *overlay, const char *path,
		     struct error *err)
{
	scoped_text text = { 0 };
	scoped_fd int fd = -1;
	int is_text;

	if (file_state_open(&host->state, &fd, overlay->workspace, path, err) < 0)
		return -1;
	/* Whether a directory can be replaced is decided later, by transaction_prepare. */
	if (host->state.kind == KIND_DIRECTORY)
		host->state = (struct file_state){ 0 };
	if ((is_text = text_read(&text, fd, err)) < 0)
		return error_wrap(err, "%s", path);
	set_content(host, &host->state, &text.bytes, is_text);
	if (fd >= 0 && is_text)
		rehash(host);
	else if (fd >= 0 && blob_stream(fd, -1, &host->state.digest, &host->state.size) < 0)
		return error_errno(err, "read %s", path);
	return 0;
}

static void set_result(struct merge *merge, const struct content *from)
{
	set_content(&merge->result, &from->state, &from->bytes, from->in_memory);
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
	return base->count == host->count;
}

static void add_lines(struct buffer *out, const struct text *text, size_t first, size_t count)
{
	size_t length;
	const char *lines = text_lines(text, first, count, &length);

	buffer_add(out, lines, length);
}

/*
 * Applies the edits of a redacted base to the clone's file by line number. Returns 1 if it can, or
 * 0.
 */
static int merge_redacted(struct merge *merge, const struct text *base, struct error *err)
{
	scoped_text host = { 0 }, wanted = { 0 };
	scoped_edits edits = { 0 };
	size_t line = 0;

	if (!strstr(buffer_text(&base->bytes), SECRET_REDACTED))
		return 0;
	text_set(&host, &merge->host.bytes);
	text_set(&wanted, &merge->wanted.bytes);
	if (!differs_only_where_redacted(base, &host))
		return 0;
	if (text_diff(&edits, base, &wanted, err) < 0)
		return -1;
	array_foreach(const struct edit, edit, edits.items, edits.count) {
		add_lines(&merge->result.bytes, &host, line, edit->old_start - line);
		add_lines(&merge->result.bytes, &wanted, edit->new_start, edit->new_count);
		line = edit->old_start + edit->old_count;
	}
	add_lines(&merge->result.bytes, &host, line, host.count - line);

	return 1;
}

static int merge_files(struct merge *merge, const struct side *base, enum favour favour,
		       struct error *err)
{
	const struct content *host = &merge->host, *wanted = &merge->wanted;
	int clean;

	set_result(merge, file_state_same_digest(&wanted->state, &base->state) ? host : wanted);
	merge->result.state.kind =
		wanted->state.kind == base->state.kind ? host->state.kind : wanted->state.kind;
	if (file_state_same_digest(&host->state, &base->state) ||
	    file_state_same_digest(&host->state, &wanted->state) ||
	    file_state_same_digest(&wanted->state, &base->state))
		return 0;
	if (!host->in_memory || !wanted->in_memory || !base->text.starts) {
		merge->conflict = "you changed it too, and a binary file cannot be merged";
		merge->result.in_memory = false;
		return 0;
	}
	buffer_truncate(&merge->result.bytes, 0);
	clean = merge_redacted(merge, &base->text, err);
	if (clean == 0)
		clean = text_merge(&merge->result.bytes, &base->text.bytes, &host->bytes,
				   &wanted->bytes, favour, err);
	rehash(&merge->result);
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
		set_result(merge, &merge->wanted);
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

	find_wanted(merge, change, everything);
	if (read_host(&merge->host, overlay, change_old_path(change), err) < 0 ||
	    merge_states(merge, change, favour, err) < 0 ||
	    (merge->renames && file_state_stat(&target, overlay->workspace, change->path, err) < 0))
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

	if (file_state_stat(&host, overlay->workspace, change_old_path(change), err) < 0)
		return -1;
	/* Most files were not touched, and need not be read for a mere warning. */
	if (!change->guessed && !change->from && file_state_untouched(&host, &change->old.state))
		return 1;
	return merge_change(&merge, change, overlay, true, FAVOUR_NONE, err) < 0 ? -1
										 : !merge.conflict;
}

void merge_free(struct merge *merge)
{
	buffer_free(&merge->wanted.bytes);
	buffer_free(&merge->host.bytes);
	buffer_free(&merge->result.bytes);
}
