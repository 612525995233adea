/*
 * The rejected parts of one change, with the file's old and new content at that time. A hunk's id
 * changes with its base and its neighbours, so a rejection stores lines instead of ids.
 */
#ifndef CORE_REVIEW_REJECTION_H
#define CORE_REVIEW_REJECTION_H

#include "core/review/change.h"

struct rejection;

/*
 * One edit that has a rejected line, or a rejected hunk that has no lines, such as a mode change.
 */
struct rejected_part {
	struct rejection *owner;
	enum hunk_kind kind;
	struct edit edit;
	bool is_inherited;  /* Its hunk was rewritten, so the user did not reject these lines. */
	char *marks;	    /* 'n' or '-' for each line, the removed ones first. */
	bool *is_missing;   /* For each line: whether it has left the file. Not stored. */
	struct table hunks; /* The ids of the hunks in which it was found. Not stored. */
};

struct rejection {
	char *path, *from;
	/* If any part has lines, both texts are loaded, and stored as blobs. */
	struct side old, new;
	struct rejected_part *parts;
	size_t count;

	/* The rest is not stored. It describes the jail's file when `is_missing` was filled in. */
	bool is_checked;
	bool has_content; /* The file has the rejected content, or exists if that was empty. */
	const char *checked_path; /* Borrowed from the review, or NULL if the jail has no file. */
	struct file_state checked_state;
};

/* Makes a rejection of an open change's rejected lines. *out is NULL if it has none. */
int rejection_new(struct rejection **out, const struct change *, int session_dir, struct error *);
int rejection_from_json(struct rejection **out, const json_t *, int session_dir, struct error *);
json_t *rejection_to_json(const struct rejection *);
/* The last part moves into its place. */
void rejection_drop_part(struct rejection *, size_t index);
void rejection_free(struct rejection *); /* Accepts NULL. */

/* Whether it has exactly the paths and contents of this change. */
bool rejection_is_of_change(const struct rejection *, const struct change *);
/* Whether it rejects a new file, or a content that has no lines, as a whole. */
bool rejection_is_of_content(const struct rejection *);

/* Lines of a part are numbered as its marks are. */
size_t part_length(const struct rejected_part *);
uint64_t part_line_key(const struct rejected_part *, size_t line);
/* Measures how distinctive a line is: the length of its words, without keywords. A brace has 0. */
size_t part_line_weight(const struct rejected_part *, size_t line);

#endif
