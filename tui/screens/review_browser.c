#include "tui/screens/review_browser.h"

#include "tui/screens/review_diff_draw.h"

#define SIDE_TREE_FROM 110

void browser_init(struct browser *self, const struct model *model)
{
	*self = (struct browser){ .diff = { .canvas = &model->app->canvas,
					    .syntax.model = model,
					    .width = model->app->width,
					    .list.height = model->app->height } };
}

void browser_copy_marks(struct browser *self)
{
	const struct change *source = self->source;

	for (size_t i = 0; self->diff.change && i < MIN(source->hunk_count, self->file.hunk_count);
	     i++)
		if (text_equal(source->hunks[i].id, self->file.hunks[i].id))
			self->file.hunks[i].marks = source->hunks[i].marks;
}

/* Opening a change clears its flags, so a copy is opened. */
static void open_file(struct browser *self, const struct change *source)
{
	change_free(&self->file);
	self->file = (struct change){ 0 };
	self->source = source;
	self->diff.change = NULL;
	*self->problem.message = '\0';
	if (source && change_open_copy(&self->file, source, self->overlay, &self->problem) == 0) {
		self->file.flags = source->flags;
		self->file.secret = xstrdup_or_null(source->secret);
		self->diff.change = &self->file;
		browser_copy_marks(self);
	}
	diff_view_build(&self->diff);
	diff_view_go(&self->diff, 0);
}

static void follow_tree(struct browser *self)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	const struct change *source =
		row && !row->is_directory ? self->tree.files[row->first] : NULL;

	if (source != self->source)
		open_file(self, source);
}

bool browser_go_to_file(struct browser *self, size_t file)
{
	if (file >= self->tree.file_count)
		return false;
	file_tree_reveal(&self->tree, file);
	follow_tree(self);
	return true;
}

static size_t current_file(const struct browser *self)
{
	const struct tree_row *row = file_tree_row(&self->tree);

	return row ? row->first : 0;
}

void browser_show(struct browser *self, struct change *changes, size_t count)
{
	const struct review files = { .changes = changes, .count = count };

	open_file(self, NULL);
	file_tree_build(&self->tree, &files);
	browser_go_to_file(self, 0);
}

struct list *browser_list(struct browser *self)
{
	return self->in_tree ? &self->tree.list : &self->diff.list;
}

static bool step_file(struct browser *self, int step)
{
	return browser_go_to_file(self, current_file(self) +
						(size_t)(step > 0 && !self->source ? 0 : step));
}

void browser_act(struct browser *self, enum act act)
{
	const struct hunk_part *part = diff_view_part(&self->diff);
	size_t index = part ? (size_t)(part - self->diff.parts) : 0;

	if (act == ACT_SWITCH) {
		self->in_tree = !self->in_tree;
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
		diff_view_toggle_sides(&self->diff);
	} else if (act == ACT_OPEN && self->source) {
		self->in_tree = false;
	} else if (act == ACT_OPEN || act == ACT_TOGGLE_LINE) {
		file_tree_fold(&self->tree);
	} else {
		list_act(browser_list(self), act);
	}
	follow_tree(self);
}

bool browser_find(struct browser *self, const char *query, int step)
{
	size_t count = self->tree.file_count, start = current_file(self);
	bool found = diff_view_find(&self->diff, query, (long)self->diff.list.cursor + step, step);

	for (size_t i = 1; !found && i <= count; i++) {
		browser_go_to_file(self, (start + (step > 0 ? i : count - i)) % count);
		found = diff_view_find(&self->diff, query,
				       step > 0 ? 0 : (long)self->diff.row_count - 1, step) ||
			strcasestr(self->source->path, query);
	}
	self->in_tree &= !found;
	return found;
}

void browser_divide(struct rect area, const struct file_tree *files, bool in_tree,
		    struct rect *tree, struct rect *diff)
{
	*tree = *diff = area;
	if (area.width >= SIDE_TREE_FROM) {
		diff->x = tree->width = MIN(MAX(area.width / 4, 32), 50);
		diff->width -= tree->width;
	} else {
		tree->height = (int)MIN(MAX(files->row_count, 1) + 2,
					(size_t)MAX(area.height / (in_tree ? 2 : 3), 3));
		diff->y += tree->height;
		diff->height -= tree->height;
	}
}

struct row_writer browser_draw(struct browser *self, struct rect area, const char *query,
			       const char *if_empty)
{
	const struct canvas *canvas = self->diff.canvas;
	bool in_diff = !self->is_unfocused && !self->in_tree;
	struct row_writer title, out;
	struct rect tree, diff;

	browser_divide(area, &self->tree, self->in_tree, &tree, &diff);
	file_tree_draw(&self->tree, canvas, tree, self->in_tree);
	diff = frame_draw(canvas, diff, self->source ? self->source->path : "Diff", in_diff,
			  &title);
	diff_view_draw(&self->diff, diff, in_diff, query);
	if (self->diff.row_count)
		return title;
	out = row_start(canvas, diff, 0, LOOK_TEXT);
	if (*self->problem.message)
		row_printf(&out, LOOK_WARNING, " %s", self->problem.message);
	else if (!self->tree.file_count)
		row_printf(&out, LOOK_FAINT, " %s", if_empty);
	return title;
}

void browser_free(struct browser *self)
{
	file_tree_free(&self->tree);
	diff_view_free(&self->diff);
	change_free(&self->file);
}
