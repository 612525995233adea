/* Splits shell text into simple commands and their words, and says where each byte came from. */
#ifndef CORE_SECRETS_SHELL_WORDS_H
#define CORE_SECRETS_SHELL_WORDS_H

#include "core/util/buffer.h"
#include "core/util/text.h"

#define SHELL_WORD_GAP '\f'
#define SHELL_EXPANSION '\x1a' /* Stands for $NAME, ${...}, $(...) or `...`, and has no origin. */

struct shell_span {
	size_t start, end;
};

/* Zero is an empty command. */
struct shell_command {
	struct buffer text;	  /* The unquoted words, separated by SHELL_WORD_GAP. */
	struct shell_span *words; /* In `text`. */
	size_t count;
	struct shell_span *origins; /* For each byte of `text`, or NULL if it was never quoted. */
	bool feeds_shell;	    /* Its output is piped into a shell. */
};

struct shell_visitor {
	void (*command)(void *context, const struct shell_command *);
	/* It gets each comment and here-document. Optional. */
	void (*text)(void *context, struct shell_span, bool is_here_document);
	void *context;
	bool is_prose;	     /* The apostrophe of "don't" is no quote. */
	bool always_expands; /* As in a here-document, where single quotes do not stop $(...). */
};

/* Accepts any text. A quote that is not closed runs to the end. */
void shell_split(const char *text, size_t length, const struct shell_visitor *);
bool shell_is_named(const char *word, size_t length); /* "sh", "/bin/bash", "eval" or "ssh". */
void shell_command_free(struct shell_command *);

#endif
