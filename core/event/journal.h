/* journal.jsonl: one event per line, each holding the hash of the line before. */
#ifndef CORE_EVENT_JOURNAL_H
#define CORE_EVENT_JOURNAL_H

#include "core/event/event.h"
#include "core/util/hash.h"
#include "core/util/lines.h"

#define JOURNAL_FILE "journal.jsonl"
#define JOURNAL_HEAD_FILE "journal.head"
#define JOURNAL_FORMAT 1

struct journal;

/* Opens for appending, after the last whole line. The caller holds SESSION_JOURNAL. */
int journal_open(struct journal **out, int session_dir, struct error *);
/* Appends the event with a new seq and time. Returns the seq, or -1 with the file unchanged. */
int64_t journal_append(struct journal *, const struct journal_event *, struct error *);
const struct digest *journal_head(const struct journal *); /* The hash of the last line. */
/* Writes the last hash to journal.head, and frees the journal even if that fails. Accepts NULL. */
int journal_close(struct journal *, struct error *);

/* Returns one event, which the caller owns, or NULL. */
struct journal_event *journal_find(int session_dir, int64_t seq, struct error *);

/* One pass over the events of a journal, which may still be growing. */
struct journal_walk {
	struct lines lines;
	size_t count; /* The number of lines read. */
	struct error *err;
	struct journal_event *event; /* These two are valid until the next step. */
	const char *line;
	int result; /* -1 once it has failed. */
};

struct journal_walk journal_walk(int session_dir, struct error *);
bool journal_next(struct journal_walk *); /* False at the end for now, and on failure. */
bool journal_step(struct journal_walk *); /* The same, but it reports progress. */
void journal_walk_close(struct journal_walk *);

#define scoped_journal_walk scoped(journal_walk_close) struct journal_walk

/*
 * A seal is the hash of a byte range of an append-only file. Recording it in the journal ties that
 * file to the hash chain. Each of these two appends a seal to a list that seals_free frees.
 */
void seal_add(struct seal_list *, const char *file, off_t from, off_t to, struct digest);
void seal_add_whole_file(struct seal_list *, int session_dir, const char *file); /* If readable. */
bool seal_holds(int session_dir, const struct seal *);
void seals_free(struct seal_list *);

#endif
