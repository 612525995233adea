#include "core/session/fork_command.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/policy/assistant.h"
#include "core/policy/glob.h"
#include "core/policy/layers.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define LOG_TAIL_BYTES (16 << 20)
#define LOG_LINE_MAX 1000
#define LOG_LEAD_NS (20 * NS_PER_SECOND) /* How long before a request its line may be logged. */
#define FIELD_SIZE 64

/* Opens the fork's copy of the last conversation file that the origin began to write, or gives -1.
 */
static int open_conversation(const struct policy *policy, const struct fork_files *files)
{
	scoped_strlist globs = { 0 };
	int fd = -1;

	policy_texts(policy, KEY_RESUME_FILES, &globs);
	for (size_t i = files->timeline->file_count; i-- && fd < 0;) {
		const char *path = path_beneath(files->timeline->files[i]->path, policy->home);

		if (path && globs_match(&globs, path))
			fd = fork_files_open_kept(files, path);
	}
	return fd;
}

/* Finds the times between which the origin's last request to its model was logged. */
static bool find_last_request(const struct timeline *timeline, char from[32], char to[32])
{
	size_t turn = timeline->turn_count;
	int64_t time, earliest;

	while (turn && timeline->turns[turn - 1].role != TURN_PROMPT &&
	       timeline->turns[turn - 1].role != TURN_RESULT)
		turn--;
	if (!turn)
		return false;
	time = timeline->turns[turn - 1].time;
	earliest = time - LOG_LEAD_NS;
	for (size_t i = 0; i < timeline->run_period_count; i++)
		if (timeline->run_periods[i].started <= time)
			earliest = MAX(earliest, timeline->run_periods[i].started);
	clock_format(from, earliest);
	clock_format(to, time);
	return true;
}

static bool get_field(pcre2_match_data *match, const char *name, char out[FIELD_SIZE])
{
	PCRE2_SIZE size = FIELD_SIZE;

	return pcre2_substring_copy_byname(match, (PCRE2_SPTR)name, (PCRE2_UCHAR *)out, &size) == 0;
}

/*
 * All sessions write to the log. If only one process was logging requests when the origin made its
 * last, that is the origin's. Returns the id of its conversation, or NULL.
 */
static char *find_id(const pcre2_code *pattern, int log, const struct timeline *timeline)
{
	scoped_buffer text = { 0 };
	scoped_strlist lines = { 0 }, processes = { 0 };
	char from[32], to[32], time[FIELD_SIZE], process[FIELD_SIZE], id[FIELD_SIZE];
	const off_t size = lseek(log, 0, SEEK_END);
	pcre2_match_data *match;
	char *found = NULL;

	if (!find_last_request(timeline, from, to) ||
	    lseek(log, MAX(size - LOG_TAIL_BYTES, 0), SEEK_SET) < 0 ||
	    file_read_all(log, &text, LOG_TAIL_BYTES + 1) < 0)
		return NULL;
	strlist_split(&lines, buffer_text(&text), "\n");
	match = pcre2_match_data_create_from_pattern(pattern, NULL);
	for (size_t i = lines.count; i-- && processes.count < 2;) {
		if (pcre2_match(pattern, (PCRE2_SPTR)lines.items[i],
				strnlen(lines.items[i], LOG_LINE_MAX), 0, 0, match, NULL) < 0 ||
		    !get_field(match, "time", time) || !get_field(match, "process", process) ||
		    strncmp(time, to, strlen("2000-01-01T00:00:00.000")) > 0)
			continue;
		if (strcmp(time, from) >= 0)
			strlist_add_once(&processes, process);
		if (!found && strlist_has(&processes, process) && get_field(match, "id", id))
			found = xstrdup(id);
	}
	pcre2_match_data_free(match);
	if (processes.count == 1)
		return found;
	free(found);
	return NULL;
}

/* Adds the arguments that continue the origin's conversation, and returns whether there is one. */
static bool add_resume_arguments(struct strlist *out, const struct policy *policy,
				 const struct fork_files *files)
{
	scoped_fd int file = open_conversation(policy, files);
	scoped_free char *id = NULL;
	const pcre2_code *pattern = NULL;

	policy_foreach(entry, policy, KEY_RESUME_LOG)
		pattern = entry->pattern;
	if (file >= 0 && pattern)
		id = find_id(pattern, file, files->timeline);
	if (file < 0 || (pattern && !id))
		return false;
	policy_texts(policy, KEY_RESUME_ARGUMENTS, out);
	if (id)
		strlist_add(out, id);
	return true;
}

/* Only a list of the options can tell their values from a prompt. */
static void add_options(struct strlist *out, const struct policy *policy,
			const struct strlist *argv)
{
	scoped_strlist known = { 0 };

	policy_texts(policy, KEY_RESUME_OPTIONS, &known);
	for (size_t i = 1; i < argv->count && !text_equal(argv->items[i], "--"); i++) {
		const char *word = argv->items[i];
		scoped_free char *name = xstrndup(word, strcspn(word, "="));
		scoped_free char *one = xasprintf("%s=", name), *many = xasprintf("%s...", name);
		size_t values = strlist_has(&known, many) ? SIZE_MAX : strlist_has(&known, one);

		if (!values && !strlist_has(&known, name))
			continue;
		strlist_add(out, word);
		while (!strchr(word, '=') && values-- && i + 1 < argv->count &&
		       *argv->items[i + 1] != '-')
			strlist_add(out, argv->items[++i]);
	}
}

int fork_command_choose(struct session *fork, const struct fork_files *files,
			struct strlist *notices, struct error *err)
{
	const char *program = fork->argv.items[0];
	scoped_policy policy = { 0 };
	scoped_strlist argv = { 0 }, resuming = { 0 };
	scoped_buffer notice = { 0 };
	bool continues;

	if (layers_load(&policy, fork->workspace, path_base(program), &fork->profiles, err) < 0)
		return -1;
	policy_texts(&policy, KEY_RESUME_ARGUMENTS, &resuming);
	if (!resuming.count || !assistant_is_program(&policy, program))
		return 0;
	strlist_add(&argv, program);
	continues = add_resume_arguments(&argv, &policy, files);
	/* An origin that has added nothing may have a conversation from before, as a fork has. */
	if (!continues && !files->timeline->turn_count && strlist_has(&fork->argv, *resuming.items))
		return 0;
	add_options(&argv, &policy, &fork->argv);
	strlist_free(&fork->argv);
	strlist_extend(&fork->argv, &argv);
	buffer_add_text(&notice,
			continues ? "the fork continues the conversation, with: "
				  : "found no conversation that is certainly this session's, "
				    "so the fork starts a new one, with: ");
	quote_words(&notice, argv.items, argv.count);
	strlist_add(notices, notice.data);
	return 0;
}
