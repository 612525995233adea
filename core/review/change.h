/* One path's change from its base to what the jail has, and the hunks that it is made of. */
#ifndef CORE_REVIEW_CHANGE_H
#define CORE_REVIEW_CHANGE_H

#include "core/workspace/overlay.h"
#include "core/workspace/text_diff.h"

#define HUNK_ID_LENGTH 16
#define HUNK_CONTEXT 3

enum status { STATUS_ADDED, STATUS_MODIFIED, STATUS_DELETED, STATUS_RENAMED, STATUS_TYPECHANGE };
enum hunk_kind { HUNK_TEXT, HUNK_WHOLE, HUNK_MODE, HUNK_RENAME };
enum source { IN_BLOBS, IN_UPPER, IN_SNAPSHOT, IN_WORKSPACE };

extern const char *const status_names[], *const hunk_kind_names[];

struct side {
	struct file_state state;
	enum source source;
	struct text text; /* While the change is open, unless it is whole. */
};

struct hunk {
	char id[HUNK_ID_LENGTH + 1];
	enum hunk_kind kind;
	size_t first_edit, edit_count;
	size_t added, removed;
	/*
	 * Borrowed from whoever chooses: NULL, one letter for the hunk, or one for each changed
	 * line, an edit's removed lines before its added ones. 'y' accepts, 'n' rejects, '-' is
	 * undecided.
	 */
	const char *marks;
};

struct change {
	char *path;
	char *from; /* The old path of a rename, or NULL. */
	struct side old, new;
	bool ignored; /* A move is ignored only if both of its paths are. */
	/* Of a move: whether the ignore rules match `path`, and `from` or `other_half`. */
	bool path_is_ignored, other_path_is_ignored;
	/*
	 * A move that cannot be one change, as over an existing file, is two that name each other.
	 * Borrowed from the other one.
	 */
	const char *other_half;
	bool guessed;	    /* The base is unknown, so `old` is what the workspace holds. */
	struct base base;   /* As it is recorded, or as it would have been. */
	size_t base_record; /* How many records the path had by then. */

	/* Known once it has been opened. */
	bool known, whole, binary;
	struct edits edits;
	struct hunk *hunks; /* None, if the jail has put the base back. */
	size_t hunk_count, added, removed;
	uint64_t *line_keys; /* For each changed line, in the order of the hunks' marks. */
	unsigned int flags;
	char *secret; /* What was found, and where. */
};

enum status change_status(const struct change *);
const char *change_old_path(const struct change *);
/* Reads both sides afresh, and makes the hunks from those very bytes. */
int change_open(struct change *, const struct overlay *, struct error *);
/* Opens the same paths into a zeroed change, and leaves this one as it is. Always free the copy. */
int change_open_copy(struct change *copy, const struct change *, const struct overlay *,
		     struct error *);
bool change_is_open(const struct change *); /* Whether it has the text of both sides. */
void change_close(struct change *);	    /* Drops the bytes and keeps the hunks. */
void change_free(struct change *);
void changes_sort(struct change *, size_t count); /* By path, as changes_find needs them. */
struct change *changes_find(const struct change *, size_t count, const char *path);
/* Opens one side's content and brings its version up to date. *fd is -1 if it has none. */
int side_open(struct side *, int *fd, const struct overlay *, const char *path, struct error *);

char hunk_mark(const struct hunk *, size_t line);
bool hunk_is_chosen(const struct hunk *);   /* Whether any of it is accepted. */
bool hunk_is_rejected(const struct hunk *); /* Whether any of it is. */
bool change_has_rejection(const struct change *);
/* "accepted", "rejected" or "undecided" if all of it is that, and otherwise "partial". */
const char *hunk_mark_name(const struct hunk *);
/* A line of an edit, counting its removed lines before its added ones. */
const char *edit_line(const struct edit *, const struct text *old, const struct text *new,
		      size_t line, size_t *length);
/* A hash of such a line without its white space, and of whether it is added. It is stored. */
uint64_t edit_line_key(const struct edit *, const struct text *old, const struct text *new,
		       size_t line);
/* The lines of a text hunk, with its context. */
struct edit hunk_range(const struct change *, const struct hunk *);
/* The old text of an open change with the accepted lines applied. */
void change_compose(const struct change *, struct buffer *out);

#define scoped_change scoped(change_free) struct change

#endif
