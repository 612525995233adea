/* The command line's entry point, which finds a subcommand in the table and runs it. */
#ifndef TUI_CLI_CLI_H
#define TUI_CLI_CLI_H

#define FUMEHOOD_VERSION "0.1.0"

int cli_main(int argc, char **argv);

#endif
