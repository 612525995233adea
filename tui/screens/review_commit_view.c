#include "tui/screens/review_commit_view.h"

#include "tui/screens/review_diff_draw.h"

#define SIDE_TREE_FROM 110

void commit_view_init(struct commit_view *self, const struct model *model)
{
	*self = (struct commit_view){ .diff = { .canvas = &model->app->canvas,
						.syntax.model = model,
						.width = model->app->width,
						.list.height = model->app->height } };
}

/* Opening a change clears its flags, so a copy is opened. */
static void open_file(struct commit_view *self)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	const struct change *source =
		row && !row->is_directory ? self->tree.files[row->first] : NULL;

	if (source == self->source)
		return;
	change_free(&self->file);
	self->file = (struct change){ 0 };
	self->source = source;
	self->diff.change = NULL;
	*self->problem.message = '\0';
	if (source && change_open_copy(&self->file, source, self->overlay, &self->problem) == 0) {
		self->file.flags = source->flags;
		self->file.secret = xstrdup_or_null(source->secret);
		self->diff.change = &self->file;
	}
	diff_view_build(&self->diff);
	diff_view_go(&self->diff, 0);
}

static bool go_to_file(struct commit_view *self, size_t file)
{
	if (file >= self->tree.file_count)
		return false;
	file_tree_reveal(&self->tree, file);
	open_file(self);
	return true;
}

static size_t current_file(const struct commit_view *self)
{
	const struct tree_row *row = file_tree_row(&self->tree);

	return row ? row->first : 0;
}

void commit_view_show(struct commit_view *self, const struct branch_commit *commit)
{
	struct review files = { 0 };

	if (commit == self->commit)
		return;
	self->commit = commit;
	self->width = 0;
	self->message = (struct list){ .scrolls = true };
	self->focus = commit && commit->count ? IN_DIFF : IN_MESSAGE;
	if (commit) {
		files.changes = commit->changes;
		files.count = commit->count;
	}
	file_tree_build(&self->tree, &files);
	if (!go_to_file(self, 0))
		open_file(self);
}

struct list *commit_view_list(struct commit_view *self)
{
	return self->focus == IN_DIFF	   ? &self->diff.list
	       : self->focus == IN_MESSAGE ? &self->message
					   : &self->tree.list;
}

static bool step_file(struct commit_view *self, int step)
{
	return go_to_file(self,
			  current_file(self) + (size_t)(step > 0 && !self->source ? 0 : step));
}

void commit_view_act(struct commit_view *self, enum act act)
{
	const struct hunk_part *part = diff_view_part(&self->diff);
	size_t index = part ? (size_t)(part - self->diff.parts) : 0;

	if (act == ACT_SWITCH) {
		self->focus = (self->focus + 1) % COMMIT_PARTS;
	} else if (act == ACT_NEXT_FILE || act == ACT_PREVIOUS_FILE) {
		step_file(self, act == ACT_NEXT_FILE ? 1 : -1);
	} else if (act == ACT_NEXT_HUNK && index + 1 < self->diff.part_count) {
		diff_view_go(&self->diff, index + 1);
	} else if (act == ACT_NEXT_HUNK) {
		step_file(self, 1);
	} else if (act == ACT_PREVIOUS_HUNK && (index || step_file(self, -1))) {
		diff_view_go(&self->diff, (index ? index : self->diff.part_count) - 1);
	} else if (act == ACT_SYNTAX) {
		diff_syntax_toggle(&self->diff.syntax);
	} else if (act == ACT_SIDE_BY_SIDE) {
		self->diff.side_by_side = !self->diff.side_by_side;
		diff_view_build(&self->diff);
		diff_view_go(&self->diff, index);
	} else if (act == ACT_OPEN && self->source) {
		self->focus = IN_DIFF;
	} else if (act == ACT_OPEN || act == ACT_TOGGLE_LINE) {
		file_tree_fold(&self->tree);
	} else {
		list_act(commit_view_list(self), act);
	}
	open_file(self);
}

bool commit_view_find(struct commit_view *self, const char *query, int step)
{
	size_t count = self->tree.file_count, start = current_file(self);
	bool found = diff_view_find(&self->diff, query, (long)self->diff.list.cursor + step, step);

	for (size_t i = 1; !found && i <= count; i++) {
		go_to_file(self, (start + (step > 0 ? i : count - i)) % count);
		found = diff_view_find(&self->diff, query,
				       step > 0 ? 0 : (long)self->diff.row_count - 1, step) ||
			strcasestr(self->source->path, query);
	}
	if (found)
		self->focus = IN_DIFF;
	for (size_t i = 0; !found && i < self->rows.count; i++) {
		if (!strcasestr(self->rows.items[i], query))
			continue;
		self->focus = IN_MESSAGE;
		self->message.top = self->message.cursor = i;
		found = true;
	}
	return found;
}

static void wrap_message(struct commit_view *self, int width)
{
	scoped_strlist lines = { 0 };

	self->width = width;
	strlist_free(&self->rows);
	format_commit(&lines, self->commit);
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];
		size_t at = 0, length = strlen(line);

		/* Only a header starts in the first column, so that a message cannot imitate one.
		 */
		do {
			size_t part = length ? text_fit_words(self->diff.canvas, line + at,
							      length - at, width - (at ? 4 : 0))
					     : 0;

			strlist_adopt(&self->rows,
				      xasprintf("%s%.*s", at ? "    " : "", (int)part, line + at));
			at += part;
		} while (at < length);
	}
}

static void draw_message(struct commit_view *self, struct rect box, const char *query)
{
	struct row_writer out;
	struct rect inside =
		frame_draw(self->diff.canvas, box, "Message", self->focus == IN_MESSAGE, &out);
	size_t end;

	list_fit(&self->message, self->rows.count, inside.height);
	end = MIN(self->rows.count, self->message.top + (size_t)inside.height);
	if (end < self->rows.count)
		row_right(&out, LOOK_WAITING, 0, " %zu more line%s ", self->rows.count - end,
			  plural(self->rows.count - end));
	for (size_t at = self->message.top; at < end; at++) {
		out = row_start(self->diff.canvas, inside, (int)(at - self->message.top),
				LOOK_TEXT);
		out.x++;
		out.highlight = query;
		row_text(&out, *self->rows.items[at] == ' ' ? LOOK_TEXT : LOOK_HUNK,
			 self->rows.items[at]);
	}
}

static void draw_diff(struct commit_view *self, struct rect box, const char *query)
{
	bool focused = self->focus == IN_DIFF;
	struct row_writer out;
	struct rect inside = frame_draw(self->diff.canvas, box,
					self->source ? self->source->path : "Diff", focused, &out);

	diff_view_draw(&self->diff, inside, focused, query);
	if (self->diff.row_count)
		return;
	out = row_start(self->diff.canvas, inside, 0, LOOK_TEXT);
	if (*self->problem.message)
		row_printf(&out, LOOK_WARNING, " %s", self->problem.message);
	else if (!self->commit->count)
		row_text(&out, LOOK_FAINT,
			 self->commit->parents.count > 1 ? " This merge only joins its parents."
							 : " This commit changes no file.");
}

void commit_view_draw(struct commit_view *self, struct rect area, const char *query)
{
	struct rect message = area, tree, diff;

	if (self->width != area.width - 4)
		wrap_message(self, area.width - 4);
	message.height =
		(int)MIN(self->rows.count + 2,
			 (size_t)(self->focus == IN_MESSAGE ? area.height - 6 : area.height / 3));
	tree = diff = (struct rect){ area.x, area.y + message.height, area.width,
				     area.height - message.height };
	if (area.width >= SIDE_TREE_FROM) {
		diff.x = tree.width = MIN(MAX(area.width / 4, 32), 50);
		diff.width -= tree.width;
	} else {
		tree.height =
			(int)MIN(MAX(self->tree.row_count, 1) + 2,
				 (size_t)MAX(tree.height / (self->focus == IN_FILES ? 2 : 3), 3));
		diff.y += tree.height;
		diff.height -= tree.height;
	}
	draw_message(self, message, query);
	file_tree_draw(&self->tree, self->diff.canvas, tree, self->focus == IN_FILES);
	draw_diff(self, diff, query);
}

void commit_view_free(struct commit_view *self)
{
	strlist_free(&self->rows);
	file_tree_free(&self->tree);
	diff_view_free(&self->diff);
	change_free(&self->file);
}
