/*
 * What the user accepted and rejected. An acceptance belongs to a hunk's id, and so lapses when the
 * hunk changes. A rejection lasts until the user takes it back.
 */
#ifndef CORE_REVIEW_MARKS_H
#define CORE_REVIEW_MARKS_H

#include "core/review/rejections.h"

#define MARKS_FILE "marks.json"
#define PACKED_REJECTIONS_LOG                                                                      \
	"rejections.jsonl" /* A pack's marks, until its reviewer saves some. */

struct marks {
	struct table accepted; /* By hunk id, as in struct hunk. */
	struct table lent;     /* By hunk id: what the hunks point at. */
	struct rejections rejections;
	struct file_state file; /* As it was read or written. */
	bool is_read;
	struct review
		*own_review; /* Of the workspace, if they were opened for what is beside it. */
	/* Since they were last saved. */
	struct table edited,
		released;  /* Hunks whose rejected lines differ, and have become fewer. */
	struct table kept; /* New rejections, by path. */
	struct strlist cleared;
	bool unsaved;
};

/* Whoever saves holds this descriptor, from before the marks are read. */
int marks_lock(const struct session *, struct error *);
/* Reads them for a review that outlasts them. Always free them. */
int marks_open(struct marks *, struct review *, struct error *);
int marks_open_beside(struct marks *, const struct session *,
		      struct error *); /* For marks_reject_other. */
/*
 * Moves on to this review, reads the marks again if another process has saved some, and if either
 * is new attaches them to every change that is known. Takes zeroed marks too.
 */
int marks_refresh(struct marks *, struct review *, struct error *);
/* Points the hunks of a change at their marks. Opening a change makes new hunks. */
int marks_attach(struct marks *, struct change *, struct error *);
void marks_restore(const struct marks *, struct change *); /* After they pointed elsewhere. */
int marks_attach_all(struct marks *, struct error *); /* Also reads those that are not known. */
/*
 * Returns 1, with the path in which it was rejected, if a change from outside the review has
 * anything rejected. A commit's needs marks_attach_all first, and one beside the workspace has to
 * be open. Like marks_attach, it sets FLAG_AFTER_REJECTION.
 */
int marks_reject_other(struct marks *, struct change *, enum origin, const char **path,
		       struct error *);

/* Marks some lines of a hunk, as struct hunk numbers them. SIZE_MAX is all from `first` on. */
void marks_set(struct marks *, struct hunk *, size_t first, size_t count, char mark);
/* Follows the marks_set calls for a change, and precedes its export. To reject, have it open. */
int marks_record(struct marks *, struct change *, struct error *);
/* Takes back what was rejected beneath a path, also if the jail has no such change now. */
void marks_clear_path(struct marks *, const char *path);
/* Brings the rejections up to date in memory. Needed only if an export comes before the saving. */
int marks_update_rejections(struct marks *, struct error *);
int marks_save(struct marks *, struct error *); /* If any changed. */
/* With the lock: saves rejections again that an export had released, given as JSON. */
int marks_restore_rejections(const struct session *, json_t *rejections, struct error *);
void marks_detach(const struct review *); /* For a review that is used after they are freed. */
void marks_free(struct marks *);

#define scoped_marks scoped(marks_free) struct marks

#endif
