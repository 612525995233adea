/*
 * The hunks that the user has accepted and rejected. An acceptance belongs to a hunk's id, so it
 * lapses when the hunk changes. A rejection lasts until the user clears it.
 */
#ifndef CORE_REVIEW_MARKS_H
#define CORE_REVIEW_MARKS_H

#include "core/review/rejections.h"

#define MARKS_FILE "marks.json"
/* A pack's rejections, which are used until its reviewer saves marks. */
#define PACKED_REJECTIONS_LOG "rejections.jsonl"

struct marks {
	/* Maps a hunk id to its accepted lines, in the form of hunk.marks. */
	struct table accepted;
	struct table attached;	/* Owns the strings that hunk.marks point to, by hunk id. */
	struct table rewritten; /* The ids of the hunks that have is_rewritten. */
	struct rejections rejections;
	struct file_state file; /* The state of MARKS_FILE when it was last read or written. */
	bool is_read;
	struct review *own_review; /* The review that marks_open_beside opened, or NULL. */
	/* The remaining members describe changes that are not yet saved. */
	/* Hunks whose rejected lines have changed, and those that now have fewer. */
	struct table edited, released;
	struct table new_rejections; /* By path. NULL if a file now has no rejection. */
	struct strlist cleared;
	bool unsaved;
};

/* To save marks, take this lock before reading them. */
int marks_lock(const struct session *, struct error *);
/* Reads the marks. The review must outlive them. Always free the marks. */
int marks_open(struct marks *, struct review *, struct error *);
/* Reads only the rejections that came with a pack. These marks are not for saving. */
int marks_open_packed(struct marks *, struct review *, struct error *);
int marks_open_beside(struct marks *, const struct session *,
		      struct error *); /* For marks_reject_other. */
/*
 * Switches to this review, and reads the marks again if another process has saved them. If either
 * changed, it attaches the marks to every known change. It also accepts zeroed marks.
 */
int marks_refresh(struct marks *, struct review *, struct error *);
/* Points the hunks of a change at their marks. Call it again after reopening the change. */
int marks_attach(struct marks *, struct change *, struct error *);
/* Points the hunks at the marks that were last attached. */
void marks_restore(const struct marks *, struct change *);
/* Also opens the changes that are not yet known. */
int marks_attach_all(struct marks *, struct error *);
/*
 * Checks a change from a commit or from beside the workspace. Returns 1 if it has rejected content,
 * with the path in which that was rejected. For a commit, call marks_attach_all first. A change
 * beside the workspace must be open. Like marks_attach, it sets FLAG_AFTER_REJECTION.
 */
int marks_reject_other(struct marks *, struct change *, enum change_origin, const char **path,
		       struct error *);

/* Marks some lines of a hunk, as struct hunk numbers them. SIZE_MAX is all from `first` on. */
void marks_set(struct marks *, struct hunk *, size_t first, size_t count, char mark);
/* Call this after marks_set and before exporting the change. To reject lines, it should be open. */
int marks_record(struct marks *, struct change *, struct error *);
/* Clears the rejections beneath a path, even if the jail no longer has those changes. */
void marks_clear_path(struct marks *, const char *path);
/* Updates the rejections in memory. It is needed only if an export comes before marks_save. */
int marks_update_rejections(struct marks *, struct error *);
int marks_save(struct marks *, struct error *); /* Does nothing if no mark has changed. */
/* Saves again the rejections that an export overrode. The caller holds marks_lock. */
int marks_restore_rejections(const struct session *, json_t *rejections, struct error *);
void marks_detach(const struct review *); /* Call this if the review is used after marks_free. */
void marks_free(struct marks *);

#define scoped_marks scoped(marks_free) struct marks

#endif
