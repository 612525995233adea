#include "core/review/highlight.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/sandbox/text_tool.h"
#include "core/util/file.h"
#include "core/util/process.h"

#define TEXT_MAX (512 << 10)

struct highlight_program {
	enum highlighter highlighter;
	const char *names[2]; /* Debian renames bat, because another program has that name. */
	const char *options[9];
	enum syntax_class palette[SYNTAX_PALETTE_SIZE];
};

/* clang-format off */
static const struct highlight_program programs[] = {
	{ HIGHLIGHTER_BAT, { "batcat", "bat" },
	  { "--no-config", "--color=always", "--style=plain", "--paging=never", "--wrap=never",
	    "--tabs=0", "--theme=base16", "--file-name" },
	  { [2] = SYNTAX_STRING, [3] = SYNTAX_NAME, [4] = SYNTAX_NAME, [5] = SYNTAX_KEYWORD,
	    [6] = SYNTAX_CONSTANT, [8] = SYNTAX_COMMENT, [9] = SYNTAX_CONSTANT } },
	{ HIGHLIGHTER_PYGMENTIZE, { "pygmentize" },
	  { "-f", "terminal", "-O", "stripnl=False,encoding=utf-8" },
	  { [2] = SYNTAX_NAME, [3] = SYNTAX_STRING, [4] = SYNTAX_KEYWORD, [5] = SYNTAX_KEYWORD,
	    [6] = SYNTAX_CONSTANT, [7] = SYNTAX_COMMENT, [12] = SYNTAX_NAME } },
};
/* clang-format on */

static char *find_program(const struct highlight_program **found, enum highlighter wanted,
			  const char *workspace)
{
	array_foreach(const struct highlight_program, program, programs, ARRAY_SIZE(programs)) {
		if (wanted != HIGHLIGHTER_AUTO && wanted != program->highlighter)
			continue;
		*found = program;
		for (size_t i = 0; i < ARRAY_SIZE(program->names) && program->names[i]; i++) {
			char *path = text_tool_find(program->names[i], workspace);

			if (path)
				return path;
		}
	}
	return NULL;
}

/* Copies whole lines from the start, because a highlighter needs them to know its state. */
static void copy_needed_lines(struct buffer *out, const struct change *change)
{
	const struct text *text = &change->new.text;
	size_t count = 0;

	if (change->hunk_count && change->hunks[change->hunk_count - 1].kind == HUNK_TEXT) {
		const struct edit range =
			hunk_range(change, &change->hunks[change->hunk_count - 1]);

		count = range.new_start + range.new_count;
	}
	while (count && text->starts[count] > TEXT_MAX)
		count--;
	if (!count)
		return;
	lines_append(out, text, 0, count);
	if (out->data[out->length - 1] != '\n')
		buffer_add_byte(out, '\n');
}

static void reap(pid_t pid, int *status)
{
	kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, status, 0));
}

int highlight_start(struct highlight *self, enum highlighter wanted, const struct change *change,
		    const char *workspace, struct error *err)
{
	const struct highlight_program *program = NULL;
	scoped_free char *path = find_program(&program, wanted, workspace);
	struct text_tool tool = { path, .workspace = workspace };
	scoped_buffer text = { 0 }, simplified = { 0 };
	scoped_fd int output = -1;
	int ended;
	pid_t pid;

	if (!path)
		return error_set(err, "install %s",
				 wanted == HIGHLIGHTER_AUTO ? "bat or pygmentize"
							    : highlighter_names[wanted]);
	copy_needed_lines(&text, change);
	if (!text.length)
		return 0;
	syntax_simplify(&simplified, &text);
	tool.options = program->options;
	tool.is_python = program->highlighter == HIGHLIGHTER_PYGMENTIZE;
	output = memfd_create("highlight", MFD_CLOEXEC);
	if (output < 0)
		return error_errno(err, "start %s", path);
	if ((pid = text_tool_start(&tool, change->path, &simplified, output, err)) < 0)
		return -1;
	if ((ended = (int)syscall(SYS_pidfd_open, pid, 0)) < 0) {
		error_errno(err, "watch %s", path);
		reap(pid, NULL);
		return -1;
	}
	*self = (struct highlight){ pid, ended, take_fd(&output), program, text };
	text = (struct buffer){ 0 };
	return 1;
}

static void forget(struct highlight *self)
{
	close(self->output);
	buffer_free(&self->text);
	*self = (struct highlight){ 0 };
}

static int read_result(const struct highlight *self, int code, struct buffer *classes,
		       struct error *err)
{
	const char *name = highlighter_names[self->program->highlighter];
	scoped_buffer output = { 0 };

	if (file_read_from_start(self->output, &output, TEXT_TOOL_OUTPUT_MAX) < 0)
		return error_errno(err, "read the output of %s", name);
	if (code == TEXT_TOOL_NOT_STARTED)
		return error_set(err, "%s: %.200s", name, buffer_text(&output));
	if (code != 0)
		return error_set(err, "%s ended with status %d on this file", name, code);
	return syntax_read(classes, &self->text, &output, self->program->palette)
		       ? 0
		       : error_set(err, "%s changed the text, so its output is not used", name);
}

int highlight_finish(struct highlight *self, int wait_ms, struct buffer *classes, struct error *err)
{
	struct pollfd ended = { self->ended, .events = POLLIN };
	bool is_late = TEMP_FAILURE_RETRY(poll(&ended, 1, wait_ms)) <= 0;
	int status = 0, result;

	reap(self->pid, &status);
	result = is_late ? error_set(err, "%s took too long",
				     highlighter_names[self->program->highlighter])
			 : read_result(self, process_exit_code(status), classes, err);
	close(self->ended);
	forget(self);
	return result;
}

void highlight_cancel(struct highlight *self)
{
	kill(self->pid, SIGKILL);
	forget(self);
}
