#include "tui/screens/review_rounds.h"

#include "core/review/apply_log.h"
#include "core/util/clock.h"
#include "tui/screens/review_screen.h"

#define NOTICES_MAX 3

/* The number grows whenever feedback has something that was not sent before. */
static size_t count_sent(const struct timeline *timeline)
{
	size_t count = timeline->sent_rejections.count;

	for (size_t i = 0; i < timeline->note_count; i++)
		count += timeline->notes[i].is_sent;
	return count;
}

bool rounds_is_stale(const struct review_screen *self)
{
	return self->rounds.is_stale ||
	       count_sent(&self->model->timeline) > self->rounds.sent_count;
}

const struct news *rounds_news(struct review_screen *self, const struct change *change)
{
	return self->rounds.only_new ? looks_compare(&self->rounds.looks, change) : NULL;
}

bool rounds_hides(struct review_screen *self, const struct change *change, const struct hunk *hunk)
{
	return self->rounds.only_new &&
	       !news_include(rounds_news(self, change), &self->notes, change, hunk);
}

static bool shows_file(void *context, const struct change *change)
{
	struct review_screen *self = context;
	const struct news *news = change->known ? rounds_news(self, change) : NULL;
	size_t shown = 0;

	if (!news)
		return true;
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		shown += news_include(news, &self->notes, change, hunk);
	if (!change->ignored) {
		self->rounds.new_hunks += shown;
		self->rounds.hunks += change->hunk_count;
	}
	return shown || news->withdrawal_count;
}

static void forget_withdrawn(struct rounds *rounds)
{
	changes_free(rounds->withdrawn, rounds->withdrawn_count);
	rounds->withdrawn = NULL;
	rounds->withdrawn_count = rounds->withdrawn_drawn = 0;
}

/*
 * A round ends when feedback is sent, after an export, or when the files change while everything is
 * shown. Only then are the looks read again, so that no hunk vanishes while the user is reading.
 */
void rounds_build_tree(struct review_screen *self)
{
	struct rounds *rounds = &self->rounds;
	size_t sent = count_sent(&self->model->timeline);
	int64_t last_export = apply_log_last_number(self->model->session);

	if (sent > rounds->sent_count || last_export != rounds->last_export ||
	    (!rounds->only_new && !rounds->is_stale &&
	     rounds->disk_changes != self->model->scan.disk_changes))
		looks_free(&rounds->looks);
	forget_withdrawn(rounds);
	rounds->sent_count = sent;
	rounds->last_export = last_export;
	rounds->disk_changes = self->model->scan.disk_changes;
	rounds->looks.review = self->review;
	rounds->is_stale = false;
	rounds->new_hunks = rounds->hunks = 0;
	self->tree.shows = shows_file;
	self->tree.context = self;
	file_tree_build(&self->tree, self->review);
	if (rounds->only_new && self->review)
		looks_list_withdrawn(&rounds->looks, &rounds->withdrawn, &rounds->withdrawn_count);
}

void rounds_toggle(struct review_screen *self)
{
	if (self->model->go_to) {
		app_message(self->view.app, LOOK_TEXT, "That works in 'fumehood review'");
		return;
	}
	self->rounds.only_new = !self->rounds.only_new;
	self->rounds.is_stale = true;
	self->view.ops->update(&self->view);
	diff_view_go(&self->diff, 0);
}

static void save(struct review_screen *self, const struct change *change)
{
	struct error err;

	if (looks_save(&self->rounds.looks, change, &err) < 0)
		app_error(self->view.app, &err);
}

/* Whether every row of the long line in this cell has been on the screen. */
static bool is_line_drawn(const struct diff_view *diff, size_t at, int side)
{
	while (diff->rows[at].cells[side].from)
		at--;
	do {
		if (!diff->rows[at++].is_drawn)
			return false;
	} while (at < diff->row_count && diff->rows[at].cells[side].from);
	return true;
}

static bool is_part_drawn(const struct diff_view *diff, int32_t part)
{
	for (size_t at = diff->parts[part].row; at < diff->row_count && diff->rows[at].part == part;
	     at++)
		if (!diff->rows[at].is_drawn)
			return false;
	return true;
}

static void record_row(struct looks *looks, const struct diff_view *diff, size_t at)
{
	const struct diff_row *row = &diff->rows[at];
	size_t hunk = row->part < 0 ? 0 : diff->parts[row->part].hunk;

	if (row->withdrawal)
		looks_add_withdrawal(looks, diff->change, row->withdrawal);
	if (row->part >= 0 && diff->change->hunks[hunk].kind != HUNK_TEXT &&
	    is_part_drawn(diff, row->part))
		looks_add_lines(looks, diff->change, hunk, 0, 1);
	for (int side = 0; side < 2; side++)
		if (row->cells[side].mark >= 0 && is_line_drawn(diff, at, side))
			looks_add_lines(looks, diff->change, hunk, (size_t)row->cells[side].mark,
					1);
}

void rounds_record_screen(struct review_screen *self)
{
	struct rounds *rounds = &self->rounds;
	const struct diff_view *diff = &self->diff;
	size_t end = MIN(diff->row_count, diff->list.top + (size_t)diff->list.height);

	if (self->model->go_to || clock_steady_ms() - self->changed_ms < READING_TIME_MS)
		return;
	for (size_t i = 0; i < rounds->withdrawn_drawn; i++) {
		looks_add_all(&rounds->looks, &rounds->withdrawn[i]);
		save(self, &rounds->withdrawn[i]);
	}
	if (!diff->change)
		return;
	for (size_t at = diff->list.top; at < end; at++)
		if (diff->rows[at].is_drawn)
			record_row(&rounds->looks, diff, at);
	save(self, diff->change);
}

void rounds_record_marks(struct review_screen *self, const struct change *change)
{
	looks_add_marked(&self->rounds.looks, change, &self->marks);
	save(self, change);
}

void rounds_report_hidden(struct review_screen *self, const struct change *only)
{
	struct app *app = self->view.app;
	scoped_free char *before = NULL;
	size_t count = 0;

	array_foreach(const struct change, change, self->review->changes, self->review->count)
		for (size_t i = 0;
		     (only ? change == only : !change->ignored) && i < change->hunk_count; i++)
			count += !change->hunks[i].marks &&
				 rounds_hides(self, change, &change->hunks[i]);
	if (!count)
		return;
	if (app->message && app->message_look != LOOK_TEXT)
		before = xasprintf("; %s", app->message);
	app_message(app, LOOK_WARNING, "%zu hidden hunk%s still undecided%s", count,
		    count == 1 ? " is" : "s are", before ? before : "");
}

static int draw_gone_notes(const struct review_screen *self, struct rect area, int row)
{
	const struct placed_note *latest = NULL;
	size_t count = 0;
	struct row_writer out;

	array_foreach(const struct placed_note, note, self->notes.items, self->notes.count) {
		count += note->state == NOTE_GONE;
		if (note->state == NOTE_GONE && (!latest || note->seq > latest->seq))
			latest = note;
	}
	if (!latest)
		return row;
	out = row_start(&self->view.app->canvas, area, row, LOOK_TEXT);
	if (count > 1)
		row_right(&out, LOOK_FAINT, 0, "  and %zu more ", count - 1);
	row_printf(&out, LOOK_WARNING, " noted hunk is gone: %s: %s", latest->path,
		   latest->about->text);
	return row + 1;
}

int rounds_draw(struct review_screen *self, struct rect area, int row)
{
	struct rounds *rounds = &self->rounds;
	const struct canvas *canvas = &self->view.app->canvas;
	size_t count = rounds->withdrawn_count, limit = area.height < 20 ? 1 : NOTICES_MAX;
	struct row_writer out;

	if (!rounds->only_new)
		return row;
	out = row_start(canvas, area, row++, LOOK_TEXT);
	row_right(&out, LOOK_TEXT, 0, " shows all ");
	row_right(&out, LOOK_KEY, 0, "  %s",
		  keymap_names(&self->view.app->settings->keymap, ACT_ONLY_NEW).text);
	row_printf(&out, LOOK_STRONG, " since your last look: %zu of %zu hunk%s", rounds->new_hunks,
		   rounds->hunks, plural(rounds->hunks));
	row_text(&out, LOOK_FAINT, "  (" NEW_LINE_MARK " is a new line)");
	rounds->withdrawn_drawn = MIN(count, limit);
	for (size_t i = 0; i < rounds->withdrawn_drawn; i++) {
		const struct change *change = &rounds->withdrawn[i];
		scoped_buffer line = { 0 };

		out = row_start(canvas, area, row++, LOOK_TEXT);
		if (i + 1 == limit && count > limit)
			row_right(&out, LOOK_FAINT, 0, "  and %zu more in 'diff --new' ",
				  count - limit);
		format_withdrawn(&line, change, looks_compare(&rounds->looks, change), &self->notes,
				 &self->marks);
		row_printf(&out, LOOK_WARNING, " %s", line.data);
	}
	return draw_gone_notes(self, area, row);
}

void rounds_free(struct rounds *rounds)
{
	forget_withdrawn(rounds);
	looks_free(&rounds->looks);
}
