/* Formats times, counts and changes, in the same words for the command line and the screens. */
#ifndef TUI_OUTPUT_FORMAT_H
#define TUI_OUTPUT_FORMAT_H

#include "core/review/branch.h"
#include "core/review/looks.h"
#include "core/review/overlap.h"
#include "core/review/patch.h"
#include "core/review/work.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/sync.h"
#include "tui/config/theme.h"

#define FORMAT_PROGRESS_MAX 80
#define FORMAT_DATE_MAX 32

const char *format_age(char out[16], int64_t nanoseconds);	  /* "40s", "12m", "3h", "5d". */
const char *format_duration(char out[16], int64_t nanoseconds);	  /* "0.4s", "2m05s". */
const char *format_date(char out[FORMAT_DATE_MAX], int64_t time); /* "2026-03-01 14:05". */
const char *format_progress(char out[FORMAT_PROGRESS_MAX], const char *what, uint64_t done,
			    uint64_t total);
char *format_home_path(const char *path);  /* Starts with ~ if it can. The caller frees it. */
char format_status(const struct change *); /* A, M, D, R or T. */
enum look format_status_look(const struct change *);
char *format_flag(const struct change *, unsigned int bit); /* The caller frees the result. */
char *format_work(const struct work_item *); /* "2 commits on main: SUBJECT", to free. */
enum look format_patch_look(enum patch_part);
/* These append text that still has to be escaped. */
void format_change_path(struct buffer *, const struct change *); /* "old -> new" for a rename. */
void format_hunk(struct buffer *, const struct change *, const struct hunk *);
json_t *format_hunk_json(const struct change *, const struct hunk *);
/* Names the other sessions that have changed a file, after overlaps_find_for. False if none has. */
bool format_overlap(struct buffer *, const struct overlaps *, const char *path);
void format_change_line(struct buffer *, const struct change *); /* "M path  +1 -2  [flags]". */
void format_withdrawal(struct buffer *, const struct withdrawal *);
/* Describes a file that the user saw changed, and that no longer is. */
void format_withdrawn(struct buffer *, const struct change *, const struct news *,
		      const struct notes *, const struct marks *);
/* These two take a commit that has been read. */
void format_commit_tags(struct buffer *, const struct branch_commit *);	 /* "[merge, secret]". */
void format_commit(struct strlist *lines, const struct branch_commit *); /* Headers and message. */
void format_sync(struct buffer *, const struct sync_result *);
void format_checkpoint(struct buffer *, const struct checkpoint *);
void format_rule(struct buffer *, const json_t *remembered_rule);

struct placed_note;

/* Returns "Note by NAME on line 3 (changed since, sent): TEXT", to free. */
char *format_note(const struct placed_note *);

#endif
