/* What an option's value or an operand can be. Whatever cannot be read offers nothing. */
#ifndef TUI_CLI_COMPLETION_VALUES_H
#define TUI_CLI_COMPLETION_VALUES_H

#include "core/util/buffer.h"
#include "tui/cli/cli.h"

/* What the shell adds by itself. */
enum offer_kind { OFFER_WORDS, OFFER_FILES, OFFER_DIRECTORIES, OFFER_COMMAND };

struct offers {
	enum offer_kind kind;
	size_t skipped; /* Words before a command, or else the characters before a value. */
	struct buffer lines;
};

/* A word that could not be shown as it is, is left out. */
void offers_add(struct offers *, const char *word, const char *description);
/* `begun` is what has been typed of it. The shell picks the offers that match. */
void offers_add_values(struct offers *, const struct invocation *, const struct cli_option *,
		       const char *begun);
void offers_add_operands(struct offers *, const struct invocation *, const char *begun);
void offers_free(struct offers *);

#endif
