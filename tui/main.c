#include <locale.h>
#include <signal.h>

#include "core/util/file.h"
#include "tui/cli/cli.h"

/* If a standard stream were closed, the first file that we open would get its descriptor. */
static void fill_standard_streams(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close_fd(&fd);
}

int main(int argc, char **argv)
{
	fill_standard_streams();
	setlocale(LC_CTYPE, "");
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	return cli_main(argc, argv);
}
