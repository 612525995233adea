/* The parts of `changes` and `diff` that know what the user has already looked at. */
#ifndef TUI_CLI_ROUNDS_H
#define TUI_CLI_ROUNDS_H

#include "core/review/looks.h"
#include "tui/cli/command.h"

struct round {
	struct looks looks;
	struct notes notes;
	bool is_recorded; /* What is printed counts as seen. */
	size_t new_hunks, hunks, withdrawals;
};

void round_open(struct round *, const struct review *, const struct timeline *);
/* Counts a known change, and returns whether `--new` shows anything of it. */
bool round_count(struct round *, const struct change *);
bool round_has_hunk(struct round *, const struct change *, const struct hunk *);
/* Records that a change was printed, if that counts. A failure is only a warning. */
void round_record(struct round *, const struct change *);
/* Prints the count on stderr, and the notes whose hunks have changed or gone. */
void round_report(const struct round *);
void round_free(struct round *);

#define scoped_round scoped(round_free) struct round

#endif
