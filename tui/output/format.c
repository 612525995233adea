#include "tui/output/format.h"

#include <stdio.h>

#include "core/event/describe.h"
#include "core/review/flags.h"
#include "core/review/notes.h"
#include "core/review/work_text.h"
#include "core/util/clock.h"
#include "core/util/path.h"

#define OVERLAPS_NAMED 3

const char *format_age(char out[16], int64_t nanoseconds)
{
	int seconds = (int)MIN(MAX(nanoseconds / NS_PER_SECOND, 0), INT32_MAX);

	if (seconds < 60)
		snprintf(out, 16, "%ds", seconds);
	else if (seconds < 3600)
		snprintf(out, 16, "%dm", seconds / 60);
	else if (seconds < 2 * 86400)
		snprintf(out, 16, "%dh", seconds / 3600);
	else
		snprintf(out, 16, "%dd", seconds / 86400);
	return out;
}

const char *format_duration(char out[16], int64_t nanoseconds)
{
	int tenths = (int)MIN(MAX(nanoseconds / (100 * NS_PER_MS), 0), INT32_MAX),
	    seconds = tenths / 10;

	if (seconds < 60)
		snprintf(out, 16, "%d.%ds", seconds, tenths % 10);
	else if (seconds < 3600)
		snprintf(out, 16, "%dm%02ds", seconds / 60, seconds % 60);
	else
		snprintf(out, 16, "%dh%02dm", seconds / 3600, seconds / 60 % 60);
	return out;
}

const char *format_progress(char out[FORMAT_PROGRESS_MAX], const char *what, uint64_t done,
			    uint64_t total)
{
	if (total)
		snprintf(out, FORMAT_PROGRESS_MAX, "%s: %d%%", what,
			 (int)(100.0 * (double)done / (double)total));
	else
		snprintf(out, FORMAT_PROGRESS_MAX, "%s: %ju", what, (uintmax_t)done);
	return out;
}

char *format_home_path(const char *path)
{
	const char *home = getenv("HOME");
	const char *below = home && *home ? path_beneath(path, home) : NULL;

	return below ? xasprintf("~/%s", below) : xstrdup(path);
}

char format_status(const struct change *change)
{
	return "AMDRT"[change_status(change)];
}

enum look format_status_look(const struct change *change)
{
	char status = format_status(change);

	return status == 'A' ? LOOK_ADDED : status == 'D' ? LOOK_REMOVED : LOOK_WARNING;
}

char *format_flag(const struct change *change, unsigned int bit)
{
	bool has_detail = 1U << bit == FLAG_SECRET && change->secret;

	return xasprintf("%s%s: %s%s%s", 1U << bit & FLAGS_HELD ? "held, " : "",
			 flag_texts[bit].name, flag_texts[bit].meaning, has_detail ? ": " : "",
			 has_detail ? change->secret : "");
}

enum look format_patch_look(enum patch_part part)
{
	static const enum look looks[] = { LOOK_STRONG,	 LOOK_HUNK,  LOOK_TEXT,
					   LOOK_REMOVED, LOOK_ADDED, LOOK_FAINT };

	return looks[part];
}

void format_change_path(struct buffer *out, const struct change *change)
{
	if (change->from)
		buffer_printf(out, "%s -> ", change->from);
	buffer_add_text(out, change->path);
}

static void add_version(struct buffer *out, const struct change *change,
			const struct file_state *state)
{
	char size[8];

	if (state->kind == KIND_SYMLINK)
		buffer_add_text(out, "a link");
	else if (!file_state_is_file(state))
		buffer_add_text(out, "nothing");
	else if (!state->size)
		buffer_printf(out, "an empty %s",
			      state->kind == KIND_EXECUTABLE ? "executable" : "file");
	else
		buffer_printf(out, "%s of %s%s",
			      state->kind == KIND_EXECUTABLE ? "an executable"
			      : change->binary		     ? "a binary file"
							     : "a file",
			      text_size(size, (uint64_t)state->size),
			      state->size < 1000 ? " bytes" : "");
}

void format_hunk(struct buffer *out, const struct change *change, const struct hunk *hunk)
{
	if (hunk->kind == HUNK_TEXT) {
		const struct edit range = hunk_range(change, hunk);

		buffer_printf(out, "@@ -%zu,%zu +%zu,%zu @@",
			      range.old_start + (range.old_count > 0), range.old_count,
			      range.new_start + (range.new_count > 0), range.new_count);
	} else if (hunk->kind == HUNK_RENAME) {
		buffer_printf(out, "renamed from %s", change->from);
	} else if (hunk->kind == HUNK_MODE) {
		buffer_add_text(out, change->new.state.kind == KIND_EXECUTABLE
					     ? "mode: becomes executable"
					     : "mode: no longer executable");
	} else {
		add_version(out, change, &change->old.state);
		buffer_add_text(out, " becomes ");
		add_version(out, change, &change->new.state);
	}
}

json_t *format_hunk_json(const struct change *change, const struct hunk *hunk)
{
	json_t *object =
		json_pack("{ss ss sI sI}", "id", hunk->id, "kind", hunk_kind_names[hunk->kind],
			  "added", (json_int_t)hunk->added, "removed", (json_int_t)hunk->removed);
	scoped_buffer header = { 0 };

	format_hunk(&header, change, hunk);
	field_set_text(object, "header", header.data);
	return object;
}

bool format_overlap(struct buffer *out, const struct overlaps *all, const char *path)
{
	static const char *const outcomes[] = { [OVERLAP_SAME] = "in the same way",
						[OVERLAP_MERGES] = "would merge",
						[OVERLAP_CONFLICTS] = "would conflict" };
	size_t count;
	const struct overlap *first = overlaps_of(all, NULL, path, &count);

	for (size_t i = 0; i < MIN(count, OVERLAPS_NAMED); i++)
		buffer_printf(out, "%s%s (%s)", i ? ", " : "also changed by ", first[i].other_name,
			      outcomes[first[i].kind]);
	if (count > OVERLAPS_NAMED)
		buffer_printf(out, " and %zu more", count - OVERLAPS_NAMED);
	return count > 0;
}

void format_change_line(struct buffer *out, const struct change *change)
{
	buffer_printf(out, "%c ", format_status(change));
	format_change_path(out, change);
	if (change->added + change->removed)
		buffer_printf(out, "  +%zu -%zu", change->added, change->removed);
	if (change->flags) {
		buffer_add_text(out, change->flags & FLAGS_HELD ? "  [held: " : "  [");
		flags_add_names(out, change->flags);
		buffer_add_byte(out, ']');
	}
}

const char *format_date(char out[FORMAT_DATE_MAX], int64_t time)
{
	const struct timespec moment = clock_to_timespec(time);
	struct tm local = { 0 };

	localtime_r(&moment.tv_sec, &local);
	strftime(out, FORMAT_DATE_MAX, "%Y-%m-%d %H:%M", &local);
	return out;
}

void format_withdrawal(struct buffer *out, const struct withdrawal *withdrawal)
{
	const char *text = withdrawal->text + strspn(withdrawal->text, " \t");

	if (withdrawal->sign == '!')
		buffer_printf(out, "since your last look: %s", text);
	else
		buffer_printf(out, "%s line %zu: %.*s",
			      withdrawal->sign == '+' ? "gone from" : "back at",
			      withdrawal->line + 1, (int)strcspn(text, "\n"), text);
}

void format_withdrawn(struct buffer *out, const struct change *change, const struct news *news,
		      const struct notes *notes, const struct marks *marks)
{
	size_t lines = 0, noted = 0;

	for (size_t i = 0; i < news->withdrawal_count; i++)
		lines += news->withdrawals[i].sign != '!';
	notes_on_path(notes, change->path, &noted);
	buffer_printf(out, "taken back: %s", change->path);
	if (lines)
		buffer_printf(out, ", %zu line%s", lines, plural(lines));
	if (rejections_are_beneath(&marks->rejections, change->path))
		buffer_add_text(out, " [rejected]");
	if (noted)
		buffer_add_text(out, " [noted]");
}

void format_commit_tags(struct buffer *out, const struct branch_commit *commit)
{
	unsigned int flags = branch_commit_flags(commit);
	const char *shape = commit->parents.count > 1			? "merge"
			    : commit->count || commit->submodules.count ? ""
									: "empty";

	if (!flags && !*shape)
		return;
	buffer_printf(out, "[%s%s%s", shape, *shape && flags ? ", " : "",
		      flags & FLAGS_HELD ? "held: " : "");
	if (flags) {
		scoped_buffer names = { 0 };

		flags_add_names(&names, flags);
		buffer_add_text(out, names.data);
	}
	buffer_add_byte(out, ']');
}

/* The message is indented, so that it cannot pass for a header or a patch. */
void format_commit(struct strlist *lines, const struct branch_commit *commit)
{
	scoped_buffer parents = { 0 };
	char date[FORMAT_DATE_MAX];

	strlist_adopt(lines, xasprintf("commit %s", commit->id));
	for (size_t i = 0; i < commit->parents.count; i++)
		buffer_printf(&parents, " %.10s", commit->parents.items[i]);
	if (commit->parents.count > 1)
		strlist_adopt(lines, xasprintf("Merge: %s", parents.data));
	strlist_adopt(lines, xasprintf("Author: %s <%s>, %s", commit->author, commit->email,
				       format_date(date, commit->time)));
	for (size_t i = 0; i < commit->submodules.count; i++)
		strlist_adopt(lines, xasprintf("Submodule: %s", commit->submodules.items[i]));
	for (const char *line = commit->message; *line;) {
		int length = (int)strcspn(line, "\n");

		strlist_adopt(lines, xasprintf("    %.*s", length, line));
		line += length + (line[length] != '\0');
	}
}

void format_sync(struct buffer *out, const struct sync_result *result)
{
	if (!result->files && !result->moved_git && !result->status.conflicts.count) {
		buffer_add_text(out, "the jail is up to date");
		return;
	}
	buffer_printf(out, "brought in %zu file%s%s", result->files, plural(result->files),
		      result->moved_git ? " and git's state" : "");
	if (result->replayed)
		buffer_printf(out, "; rebased %zu commit%s", result->replayed,
			      plural(result->replayed));
	if (result->lost_signatures)
		buffer_printf(out, ", %zu" LOST_SIGNATURES, result->lost_signatures);
	if (result->dropped)
		buffer_printf(out, "; dropped %zu commit%s that the workspace has", result->dropped,
			      plural(result->dropped));
	if (result->status.conflicts.count)
		buffer_printf(out, "; left %zu conflict%s to the assistant",
			      result->status.conflicts.count,
			      plural(result->status.conflicts.count));
}

char *format_work(const struct work_item *item)
{
	scoped_free char *phrase = work_phrase(item);

	return item->detail ? xasprintf("%s: %s", phrase, item->detail) : xstrdup(phrase);
}

void format_checkpoint(struct buffer *out, const struct checkpoint *checkpoint)
{
	char time[16];

	buffer_printf(out, "%3jd  %s  %3zu file%-1s  %.80s", (intmax_t)checkpoint->id,
		      clock_of_day(time, checkpoint->time), checkpoint->count,
		      plural(checkpoint->count), checkpoint->author.line);
	if (checkpoint->author.seq)
		buffer_printf(out, "  (command %jd)", (intmax_t)checkpoint->author.seq);
	if (checkpoint->git_count)
		buffer_add_text(out, "  [git]");
	if (checkpoint->too_large)
		buffer_printf(out, "  [%zu too large to save]", checkpoint->too_large);
	if (checkpoint->ignored)
		buffer_printf(out, "  [%zu write%s to ignored files not saved]",
			      checkpoint->ignored, plural(checkpoint->ignored));
}

void format_rule(struct buffer *out, const json_t *rule)
{
	const char *type = field_text(rule, "type");

	buffer_printf(out, "%-7s  %-5s  %-7s  %s", field_text(rule, "scope"),
		      field_text(rule, "verdict"),
		      text_equal(type, "exec")	  ? "command"
		      : text_equal(type, "write") ? "file"
		      : text_equal(type, "sign")  ? "ssh"
		      : text_equal(type, "mcp")	  ? "mcp"
						  : "network",
		      field_text(rule, "match"));
	if (*field_text(rule, "note"))
		buffer_printf(out, "  (%s)", field_text(rule, "note"));
}

char *format_note(const struct placed_note *note)
{
	static const char *const states[] = { [NOTE_UNCHANGED] = "",
					      [NOTE_CHANGED] = "changed since",
					      [NOTE_APPLIED] = "applied since",
					      [NOTE_GONE] = "hunk is gone" };
	const struct edit *lines = &note->lines;
	const char *state = states[note->state], *author = note->about->author;
	const char *address = strstr(author, " <");
	struct buffer out = { 0 };

	buffer_printf(&out, "Note by %.*s",
		      (int)(address ? (size_t)(address - author) : strlen(author)), author);
	if (note->has_same_lines && note_has_selection(note->about)) {
		size_t start = lines->new_count ? lines->new_start : lines->old_start;
		size_t count = lines->new_count ?: lines->old_count;

		buffer_printf(&out, " on %sline%s %zu", lines->new_count ? "" : "removed ",
			      plural(count), start + 1);
		if (count > 1)
			buffer_printf(&out, "-%zu", start + count);
	}
	if (*state || note->is_sent)
		buffer_printf(&out, " (%s%s%s)", note->is_sent ? "sent" : "",
			      *state && note->is_sent ? ", " : "", state);
	buffer_printf(&out, ": %s", note->about->text);
	return buffer_take(&out);
}
