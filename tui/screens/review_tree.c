#include "tui/screens/review_tree.h"

#include "core/review/flags.h"
#include "tui/output/format.h"

#define INDENT_MAX 8

static char *key_of(const struct file_tree *tree, const struct tree_row *row)
{
	const struct change *first = tree->files[row->first];

	return xasprintf("%d%.*s", first->ignored, (int)row->name_to, first->path);
}

static bool is_folded(const struct file_tree *tree, const struct tree_row *row)
{
	scoped_free char *key = key_of(tree, row);

	return table_has(&tree->toggled, key) != tree->files[row->first]->ignored;
}

static void add_level(struct file_tree *tree, size_t first, size_t end, size_t from, int depth);

static void add_directory(struct file_tree *tree, struct tree_row row)
{
	*array_push(tree->rows, tree->row_count) = row;
	if (!is_folded(tree, &row))
		add_level(tree, row.first, row.end, row.name_to, row.depth + 1);
}

static void add_level(struct file_tree *tree, size_t first, size_t end, size_t from, int depth)
{
	for (size_t at = first, next; at < end; at = next) {
		const char *path = tree->files[at]->path, *slash = strchr(path + from, '/');
		size_t to = slash ? (size_t)(slash + 1 - path) : strlen(path);

		for (next = at + 1;
		     slash && next < end && strncmp(tree->files[next]->path, path, to) == 0;)
			next++;
		/* A chain of directories with one child each shares a row. */
		while (slash && (slash = strchr(path + to, '/')) &&
		       strncmp(tree->files[next - 1]->path, path, (size_t)(slash + 1 - path)) == 0)
			to = (size_t)(slash + 1 - path);
		if (path[to])
			add_directory(tree, (struct tree_row){ at, next, from, to, depth, true });
		else
			*array_push(tree->rows, tree->row_count) =
				(struct tree_row){ at, next, from, to, depth, false };
	}
}

static void make_rows(struct file_tree *tree)
{
	size_t ignored_from = tree->ignored_from;

	tree->row_count = 0;
	add_level(tree, 0, ignored_from, 0, 0);
	if (ignored_from < tree->file_count)
		add_directory(tree,
			      (struct tree_row){ ignored_from, tree->file_count, 0, 0, 0, true });
	list_fit(&tree->list, tree->row_count, tree->list.height);
}

void file_tree_build(struct file_tree *tree, const struct review *review)
{
	tree->file_count = tree->ignored_from = 0;
	for (int ignored = 0; review && ignored < 2; ignored++) {
		tree->ignored_from = tree->file_count;
		array_foreach(struct change, change, review->changes, review->count)
			if (change->ignored == ignored && (change->hunk_count || !change->known) &&
			    (!tree->shows || tree->shows(tree->context, change)))
				*array_push(tree->files, tree->file_count) = change;
	}
	make_rows(tree);
}

const struct tree_row *file_tree_row(const struct file_tree *tree)
{
	return tree->list.cursor < tree->row_count ? &tree->rows[tree->list.cursor] : NULL;
}

void file_tree_fold(struct file_tree *tree)
{
	const struct tree_row *row = file_tree_row(tree);
	scoped_free char *key = row && row->is_directory ? key_of(tree, row) : NULL;

	if (key && !table_remove(&tree->toggled, key))
		table_put(&tree->toggled, key, tree);
	make_rows(tree);
}

void file_tree_reveal(struct file_tree *tree, size_t file)
{
	for (size_t at = 0; at < tree->row_count; at++) {
		if (file < tree->rows[at].first || file >= tree->rows[at].end)
			continue;
		tree->list.cursor = at;
		if (!tree->rows[at].is_directory)
			break;
		if (is_folded(tree, &tree->rows[at]))
			file_tree_fold(tree);
	}
	list_fit(&tree->list, tree->row_count, tree->list.height);
}

static char join_marks(char so_far, char next)
{
	return (char)(!so_far || so_far == next ? next : '~');
}

/* Returns 'y' or 'n' if every line has that mark, '-' if none has a mark, and otherwise '~'. */
static char change_mark(const struct change *change)
{
	char mark = 0;

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		mark = join_marks(mark,
				  (char)(hunk->marks && hunk->marks[1] ? '~' : hunk_mark(hunk, 0)));
	return (char)(mark ? mark : '-');
}

void mark_draw(struct row_writer *out, char mark)
{
	if (mark == 'A' || mark == 'B') {
		row_bytes(out, LOOK_ALLOWED, &mark, 1);
		return;
	}
	row_text(out,
		 mark == 'y'   ? LOOK_ALLOWED
		 : mark == 'n' ? LOOK_DENIED
			       : LOOK_WAITING,
		 mark == '-' ? " "
			     : glyph(out->canvas, mark == 'y'	? GLYPH_YES
						  : mark == 'n' ? GLYPH_NO
								: GLYPH_PART));
}

static void draw_notes(const struct file_tree *tree, struct row_writer *out,
		       const struct tree_row *row)
{
	bool is_noted = false, is_revised = false;

	for (size_t i = row->first; tree->notes && tree->notes->count && i < row->end; i++) {
		size_t count;
		const struct placed_note *notes =
			notes_on_path(tree->notes, tree->files[i]->path, &count);

		for (size_t j = 0; j < count; j++) {
			is_noted |= notes[j].state != NOTE_APPLIED;
			is_revised |= notes[j].state == NOTE_CHANGED;
		}
	}
	if (is_noted)
		row_right(out, is_revised ? LOOK_WARNING : LOOK_WAITING, 4,
			  is_revised ? " revised" : " noted");
}

static void draw_overlap(const struct file_tree *tree, struct row_writer *out,
			 const struct tree_row *row)
{
	bool overlaps = false, conflicts = false;

	for (size_t i = row->first; tree->overlaps && tree->overlaps->count && i < row->end; i++) {
		size_t count;
		const struct overlap *worst =
			overlaps_of(tree->overlaps, NULL, tree->files[i]->path, &count);

		overlaps |= worst != NULL;
		conflicts |= worst && worst->kind == OVERLAP_CONFLICTS;
	}
	if (overlaps)
		row_right(out, conflicts ? LOOK_WARNING : LOOK_WAITING, 4,
			  conflicts ? " overlap!" : " overlap");
}

static void draw_row(const struct file_tree *tree, struct row_writer *out,
		     const struct tree_row *row)
{
	const struct change *change = tree->files[row->first];
	size_t added = 0, removed = 0;
	unsigned int flags = 0;
	char mark = 0;

	for (size_t i = row->first; i < row->end; i++) {
		mark = join_marks(mark, change_mark(tree->files[i]));
		added += tree->files[i]->added;
		removed += tree->files[i]->removed;
		flags |= tree->files[i]->flags;
	}
	mark_draw(out, mark);
	out->x += 1 + 2 * MIN(row->depth, INDENT_MAX);
	if (removed)
		row_right(out, LOOK_REMOVED, 10, " -%zu", removed);
	if (added)
		row_right(out, LOOK_ADDED, 10, " +%zu", added);
	if (flags && (!row->is_directory || is_folded(tree, row)))
		row_right(out, flags & (FLAGS_HELD | FLAG_CONFLICT) ? LOOK_DENIED : LOOK_WARNING, 4,
			  " %s",
			  flags & FLAG_CONFLICT ? "conflict"
			  : flags & FLAGS_HELD	? "held"
						: "!");
	if (!row->is_directory || is_folded(tree, row)) {
		draw_notes(tree, out, row);
		draw_overlap(tree, out, row);
	}
	if (row->is_directory)
		row_printf(
			out, LOOK_FAINT, "%s ",
			glyph(out->canvas, is_folded(tree, row) ? GLYPH_FOLDED : GLYPH_UNFOLDED));
	else
		row_printf(out, format_status_look(change), "%c ", format_status(change));
	if (!row->name_to)
		row_printf(out, LOOK_FAINT, "ignored (%zu)", row->end - row->first);
	row_bytes(out,
		  change->ignored     ? LOOK_FAINT
		  : row->is_directory ? LOOK_STRONG
				      : LOOK_TEXT,
		  change->path + row->name_from, row->name_to - row->name_from);
}

void file_tree_draw(struct file_tree *tree, const struct canvas *canvas, struct rect box,
		    bool focused)
{
	struct row_writer out;
	struct rect inside = frame_draw(canvas, box, "Files", focused, &out);

	list_fit(&tree->list, tree->row_count, inside.height);
	if (tree->row_count > (size_t)inside.height)
		row_right(&out, LOOK_FAINT, 0, " %zu/%zu ", tree->list.cursor + 1, tree->row_count);
	for (size_t at = tree->list.top;
	     at < MIN(tree->row_count, tree->list.top + (size_t)inside.height); at++) {
		bool here = at == tree->list.cursor;

		out = row_start(canvas, inside, (int)(at - tree->list.top),
				here && focused ? LOOK_SELECTED : LOOK_TEXT);
		row_text(&out, LOOK_FOCUS, here ? glyph(canvas, GLYPH_CURSOR) : " ");
		out.right--;
		draw_row(tree, &out, &tree->rows[at]);
	}
}

void file_tree_free(struct file_tree *tree)
{
	free(tree->files);
	free(tree->rows);
	table_free(&tree->toggled, NULL);
}
