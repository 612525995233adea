/* The difference between one path's base and the jail's file, and its hunks. */
#ifndef CORE_REVIEW_CHANGE_H
#define CORE_REVIEW_CHANGE_H

#include "core/workspace/overlay.h"
#include "core/workspace/text_diff.h"

#define HUNK_ID_LENGTH 16
#define HUNK_CONTEXT 3

enum change_status {
	CHANGE_ADDED,
	CHANGE_MODIFIED,
	CHANGE_DELETED,
	CHANGE_RENAMED,
	CHANGE_TYPECHANGE
};
enum hunk_kind { HUNK_TEXT, HUNK_WHOLE, HUNK_MODE, HUNK_RENAME };
enum side_source { IN_BLOBS, IN_UPPER, IN_SNAPSHOT, IN_WORKSPACE, IN_MEMORY };

extern const char *const change_status_names[], *const hunk_kind_names[];

/* Where a side is, in a change whose sides are in different sessions. */
struct side_origin {
	const struct overlay *overlay;
	char *path;
	const char *host_path; /* Borrowed. For IN_WORKSPACE, the name before a rename, or NULL. */
	bool is_merged;	       /* It may have edits of the user's that the jail's file lacks. */
	struct buffer bytes;   /* For IN_MEMORY. */
};

struct side {
	struct file_state state;
	enum side_source source;
	struct text text;		  /* Loaded while the change is open. */
	const struct side_origin *origin; /* Borrowed, or NULL. */
};

struct hunk {
	char id[HUNK_ID_LENGTH + 1];
	enum hunk_kind kind;
	size_t first_edit, edit_count;
	size_t added, removed;
	/*
	 * Borrowed from struct marks. It is NULL, or one letter for the whole hunk, or one for each
	 * changed line, with an edit's removed lines first. 'y' accepts, 'n' rejects, and '-' is
	 * undecided.
	 */
	const char *marks;
	/* It is rejected only because the jail wrote it in the place of rejected lines. */
	bool is_rewritten;
};

struct change {
	char *path;
	char *from; /* The old path of a rename, or NULL. */
	struct side old, new;
	bool ignored; /* A rename is ignored only if both of its paths are. */
	/* For a rename: whether the ignore rules match each of its paths. */
	bool path_is_ignored, other_path_is_ignored;
	/*
	 * A rename that cannot be one change, such as one over an existing file, is two changes.
	 * Each points to the other's path here.
	 */
	const char *other_half;
	bool guessed; /* The base's content is lost, so `old` is the workspace's file instead. */
	struct base base;   /* The recorded base, or else the snapshot's. */
	size_t base_record; /* The number of base records that the path had when it was scanned. */

	/* These are set by change_open, and are kept after change_close. */
	bool known, whole, binary;
	struct edits edits;
	struct hunk *hunks; /* Empty if the jail has restored the base. */
	size_t hunk_count, added, removed;
	uint64_t *line_keys; /* For each changed line, in the order of the hunks' marks. */
	unsigned int flags;
	char *secret; /* The kind of secret that was found, and its line. */
};

enum change_status change_status(const struct change *);
const char *change_old_path(const struct change *);
/* The directory "" is the workspace, and so it does not hold a part's files. */
bool change_path_is_beneath(const char *path, const char *directory);
/* Reads both sides again, and computes the hunks from exactly those bytes. */
int change_open(struct change *, const struct overlay *, struct error *);
/* Opens a copy of a change into a zeroed struct. Always free the copy. */
int change_open_copy(struct change *copy, const struct change *, const struct overlay *,
		     struct error *);
bool change_is_open(const struct change *); /* Whether it has the text of both sides. */
void change_close(struct change *);	    /* Frees the text and keeps the hunks. */
void change_free(struct change *);
void changes_free(struct change *, size_t count); /* Also frees the array. */
void changes_sort(struct change *, size_t count); /* By path, as changes_find needs them. */
struct change *changes_find(const struct change *, size_t count, const char *path);
enum side_source side_source_of(const struct base *);
/* Opens one side's content and refreshes its file state. *fd is -1 if it has no content. */
int side_open(struct side *, int *fd, const struct overlay *, const char *path, struct error *);
/* Reads the content of an opened side, and sets its digest and size. */
int side_read(struct side *, int fd, const char *path, struct error *);
/* Appends a range of lines. If `out` ends in a line without a newline, that gets one first. */
void lines_append(struct buffer *out, const struct text *, size_t first, size_t count);

char hunk_mark(const struct hunk *, size_t line);
bool hunk_is_chosen(const struct hunk *);   /* Whether any line is accepted. */
bool hunk_is_rejected(const struct hunk *); /* Whether any line is rejected. */
bool change_has_rejection(const struct change *);
/* Returns "accepted", "rejected" or "undecided" if all lines agree, and otherwise "partial". */
const char *hunk_mark_name(const struct hunk *);
/* Returns a line of an edit. Its removed lines are numbered before its added lines. */
const char *edit_line(const struct edit *, const struct text *old, const struct text *new,
		      size_t line, size_t *length);
/*
 * Hashes such a line, ignoring white space, and whether it is added. The value is stored on disk.
 */
uint64_t edit_line_key(const struct edit *, const struct text *old, const struct text *new,
		       size_t line);
/* Returns the line ranges of a text hunk, including its context. */
struct edit hunk_range(const struct change *, const struct hunk *);
/* Appends the old text of an open change with the accepted lines applied. */
void change_compose(const struct change *, struct buffer *out);

#define scoped_change scoped(change_free) struct change

#endif
