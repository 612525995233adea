/* What the commands that write a pack and a review of one have in common. */
#ifndef TUI_CLI_PACK_H
#define TUI_CLI_PACK_H

#include "tui/cli/command.h"

/* Checks the file against --force. Sets *key, to free, as --sign and --key ask, or to NULL. */
int cli_check_signed_output(const struct invocation *, const char *file, char **key,
			    struct error *);

#endif
