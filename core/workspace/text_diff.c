#include "core/workspace/text_diff.h"

#include <git2.h>
#include <pthread.h>

static void start_once(void)
{
	git_libgit2_init();
}

void libgit2_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
}

void libgit2_describe_error(struct error *err, const char *what)
{
	const git_error *last = git_error_last();

	error_describe(err, 0, "%s: %s", what, last ? last->message : "libgit2 failed");
}

static int add_edit(const git_diff_delta *delta UNUSED, const git_diff_hunk *hunk, void *context)
{
	struct edits *edits = context;

	/* An empty range is numbered after the line before it. */
	*array_push(edits->items, edits->count) = (struct edit){
		(size_t)(hunk->old_start - (hunk->old_lines > 0)),
		(size_t)hunk->old_lines,
		(size_t)(hunk->new_start - (hunk->new_lines > 0)),
		(size_t)hunk->new_lines,
	};
	return 0;
}

int text_diff(struct edits *edits, const struct text *old, const struct text *new,
	      struct error *err)
{
	const git_diff_options options = {
		.version = GIT_DIFF_OPTIONS_VERSION,
		.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC,
	};

	if (!old->count || !new->count) {
		if (old->count || new->count)
			*array_push(edits->items, edits->count) =
				(struct edit){ 0, old->count, 0, new->count };
		return 0;
	}
	libgit2_start();
	if (git_diff_buffers(old->bytes.data, old->bytes.length, NULL, new->bytes.data,
			     new->bytes.length, NULL, &options, NULL, NULL, add_edit, NULL,
			     edits) < 0)
		return error_libgit2(err, "compare");
	return 0;
}

void edits_free(struct edits *edits)
{
	free(edits->items);
}

/*
 * Whether an edit changes any of these old lines or, if `count` is 0, inserts lines at `start`.
 * Calls must come in ascending order, because *next only moves forward.
 */
static bool is_touched(const struct edits *edits, size_t *next, size_t start, size_t count)
{
	while (*next < edits->count &&
	       edits->items[*next].old_start + edits->items[*next].old_count < start)
		++*next;
	for (size_t i = *next; i < edits->count && edits->items[i].old_start <= start + count;
	     i++) {
		const struct edit *edit = &edits->items[i];

		if (count ? edit->old_count && edit->old_start < start + count &&
				    edit->old_start + edit->old_count > start
			  : edit->new_count > 0)
			return true;
	}
	return false;
}

int text_contains_edits(const struct text *base, const struct text *edited,
			const struct text *other, struct error *err)
{
	scoped_edits made = { 0 }, since = { 0 }, direct = { 0 };
	size_t next_since = 0, next_direct = 0;

	if (text_diff(&made, base, edited, err) < 0 || text_diff(&since, edited, other, err) < 0 ||
	    text_diff(&direct, base, other, err) < 0)
		return -1;
	for (size_t i = 0; i < made.count; i++) {
		const struct edit *edit = &made.items[i];

		if ((edit->new_count &&
		     is_touched(&since, &next_since, edit->new_start, edit->new_count)) ||
		    (edit->old_count &&
		     !is_touched(&direct, &next_direct, edit->old_start, edit->old_count)))
			return 0;
	}
	return made.count > 0;
}

int text_reverts_edit(const struct text *earlier, const struct text *edited,
		      const struct text *later, struct error *err)
{
	scoped_edits made = { 0 }, since = { 0 }, direct = { 0 };
	size_t next_since = 0, next_direct = 0;

	if (text_diff(&made, earlier, edited, err) < 0 ||
	    text_diff(&since, edited, later, err) < 0 ||
	    text_diff(&direct, earlier, later, err) < 0)
		return -1;
	for (size_t i = 0; i < made.count; i++) {
		const struct edit *edit = &made.items[i];

		if (is_touched(&since, &next_since, edit->new_start, edit->new_count) &&
		    !is_touched(&direct, &next_direct, edit->old_start, edit->old_count))
			return 1;
	}
	return 0;
}

static git_merge_file_input input_of(const struct buffer *bytes)
{
	return (git_merge_file_input){
		.version = GIT_MERGE_FILE_INPUT_VERSION,
		.ptr = buffer_text(bytes),
		.size = bytes->length,
	};
}

int text_merge(struct buffer *out, const struct buffer *base, const struct buffer *ours,
	       const struct buffer *theirs, enum favour favour, struct error *err)
{
	const git_merge_file_input inputs[] = { input_of(base), input_of(ours), input_of(theirs) };
	const git_merge_file_options options = {
		.version = GIT_MERGE_FILE_OPTIONS_VERSION,
		.ancestor_label = "base",
		.our_label = TEXT_OUR_LABEL,
		.their_label = "jail",
		.favor = favour == FAVOUR_OURS	   ? GIT_MERGE_FILE_FAVOR_OURS
			 : favour == FAVOUR_THEIRS ? GIT_MERGE_FILE_FAVOR_THEIRS
						   : GIT_MERGE_FILE_FAVOR_NORMAL,
	};
	git_merge_file_result result = { 0 };
	int clean;

	libgit2_start();
	if (git_merge_file(&result, &inputs[0], &inputs[1], &inputs[2], &options) < 0)
		return error_libgit2(err, "merge");
	if (result.len)
		buffer_add(out, result.ptr, result.len);
	clean = result.automergeable != 0;
	git_merge_file_result_free(&result);
	return clean;
}
