#include "tui/screens/review_commit_view.h"

void commit_view_init(struct commit_view *self, const struct model *model)
{
	*self = (struct commit_view){ 0 };
	browser_init(&self->files, model);
}

void commit_view_show(struct commit_view *self, const struct branch_commit *commit)
{
	if (commit == self->commit)
		return;
	self->commit = commit;
	self->width = 0;
	self->message = (struct list){ .scrolls = true };
	self->files.in_tree = false;
	self->files.is_unfocused = !commit || !commit->count;
	browser_show(&self->files, commit ? commit->changes : NULL, commit ? commit->count : 0);
}

struct list *commit_view_list(struct commit_view *self)
{
	return self->files.is_unfocused ? &self->message : browser_list(&self->files);
}

void commit_view_act(struct commit_view *self, enum act act)
{
	struct browser *files = &self->files;

	if (act == ACT_SWITCH && !files->in_tree) {
		files->in_tree = files->is_unfocused;
		files->is_unfocused = !files->is_unfocused;
	} else if (!files->is_unfocused || !list_act(&self->message, act)) {
		files->is_unfocused &= act != ACT_OPEN || !files->source;
		browser_act(files, act);
	}
}

bool commit_view_find(struct commit_view *self, const char *query, int step)
{
	bool found = browser_find(&self->files, query, step);

	self->files.is_unfocused &= !found;
	for (size_t i = 0; !found && i < self->rows.count; i++) {
		if (!strcasestr(self->rows.items[i], query))
			continue;
		self->files.in_tree = false;
		self->files.is_unfocused = true;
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
			size_t part = length ? text_fit_words(self->files.diff.canvas, line + at,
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
		frame_draw(self->files.diff.canvas, box, "Message", self->files.is_unfocused, &out);
	size_t end;

	list_fit(&self->message, self->rows.count, inside.height);
	end = MIN(self->rows.count, self->message.top + (size_t)inside.height);
	if (end < self->rows.count)
		row_right(&out, LOOK_WAITING, 0, " %zu more line%s ", self->rows.count - end,
			  plural(self->rows.count - end));
	for (size_t at = self->message.top; at < end; at++) {
		out = row_start(self->files.diff.canvas, inside, (int)(at - self->message.top),
				LOOK_TEXT);
		out.x++;
		out.highlight = query;
		row_text(&out, *self->rows.items[at] == ' ' ? LOOK_TEXT : LOOK_HUNK,
			 self->rows.items[at]);
	}
}

void commit_view_draw(struct commit_view *self, struct rect area, const char *query)
{
	struct rect message = area;

	if (self->width != area.width - 4)
		wrap_message(self, area.width - 4);
	message.height =
		(int)MIN(self->rows.count + 2,
			 (size_t)(self->files.is_unfocused ? area.height - 6 : area.height / 3));
	draw_message(self, message, query);
	area.y += message.height;
	area.height -= message.height;
	browser_draw(&self->files, area, query,
		     self->commit->parents.count > 1 ? "This merge only joins its parents."
						     : "This commit changes no file.");
}

void commit_view_free(struct commit_view *self)
{
	strlist_free(&self->rows);
	browser_free(&self->files);
}
