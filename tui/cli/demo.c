#include "core/util/path.h"
#include "tui/cli/command.h"
#include "tui/lesson/load.h"
#include "tui/lesson/play.h"

static int list(const struct strlist *directories)
{
	int status = 0, width = 0;

	for (size_t i = 0; i < directories->count; i++)
		width = MAX(width, (int)strlen(path_base(directories->items[i])));
	for (size_t i = 0; i < directories->count; i++) {
		scoped_lesson lesson = { 0 };
		struct error err;

		if (lesson_load(&lesson, directories->items[i], &err) == 0) {
			print_line("%-*s  %s", width, path_base(directories->items[i]),
				   lesson.title);
		} else {
			say("%s", err.message);
			status = EXIT_FAILURE;
		}
	}
	return status;
}

static const char *find(const struct strlist *directories, const char *name)
{
	for (size_t i = 0; i < directories->count; i++)
		if (text_equal(path_base(directories->items[i]), name))
			return directories->items[i];
	return NULL;
}

static int demo(struct invocation *call, struct error *err)
{
	const char *name = call->operands.count ? call->operands.items[0] : FIRST_LESSON;
	const char *answer = cli_value(call, "ask"), *directory;
	bool headless = cli_flag(call, "headless") || !output_is_interactive();
	scoped_strlist directories = { 0 };
	scoped_lesson lesson = { 0 };

	if (answer && (!headless || text_index(NAMES("allow", "deny"), answer) < 0))
		return cli_usage_error(call, err, "--ask is allow or deny, and needs --headless");
	if (cli_flag(call, "list") && call->operands.count)
		return cli_usage_error(call, err, "--list takes no name");
	if (lesson_list(&directories, err) < 0)
		return -1;
	if (cli_flag(call, "list"))
		return list(&directories);
	directory = strchr(name, '/') ? name : find(&directories, name);
	if (!directory)
		return cli_usage_error(
			call, err,
			"there is no lesson '%s'; --list names them, and a directory needs "
			"a slash",
			name);
	if (lesson_load(&lesson, directory, err) < 0)
		return -1;
	return play_lesson(&lesson, headless && !answer ? "deny" : answer, err);
}

const struct subcommand command_demo = {
	.name = "demo",
	.usage = "[--list | [OPTION...] [NAME | DIRECTORY/]]",
	.summary = "Play the tour or a lesson on a scratch repository, offline and with no key",
	.details = "Without a name it plays the tour. fumehood-lesson(5) tells how to write one.",
	.options = OPTIONS(
		{ "list", 0, NULL, "list the lessons" },
		{ "headless", 0, NULL, "with no screen; exit 0 if it goes as scripted" },
		{ "ask", 0, "MODE", "if headless, deny (the default) or allow each prompt" }),
	.operands_max = 1,
	.flags = NO_SESSION,
	.run = demo,
};
