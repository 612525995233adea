#include "tui/panes/image_key.h"

#include "core/session/clipboard.h"
#include "core/session/image_paste.h"

struct image_job {
	struct attachment *assistant;
	uint32_t held_key; /* Or 0. */
	bool has_image, is_pasted;
	struct error problem;
};

/* A failure is no error of the task's, because the held key still has to be passed on. */
static int run(struct task *task, const struct session *session, struct error *err UNUSED)
{
	struct image_job *job = task->data;
	scoped_buffer image = { 0 };
	const char *extension = clipboard_read_image(&image, &job->problem);

	job->has_image = extension != NULL;
	job->is_pasted = extension && image_paste(session, &image, extension, &job->problem) == 0;
	return 0;
}

static void done(struct task *task)
{
	const struct image_job *job = task->data;

	if (job->is_pasted)
		app_message(task->model->app, LOOK_TEXT, "Pasted the clipboard's image");
	else
		app_message(task->model->app, LOOK_WARNING, "Not pasted: %s", job->problem.message);
	if (job->held_key && !job->has_image && !job->assistant->closed)
		attachment_send(job->assistant, &(struct input){ INPUT_KEY, .key = job->held_key });
}

static void start(struct pane_group *panes, uint32_t held_key)
{
	static const struct task_ops ops = { "Reading the clipboard", run, done, free };
	struct image_job *job = xcalloc(1, sizeof(*job));

	*job = (struct image_job){ panes->assistant.attachment, .held_key = held_key };
	task_start(panes->model, &ops, job);
}

static bool has_first_command(const struct pane_group *panes)
{
	const struct attachment *assistant = panes->assistant.attachment;

	return assistant && !assistant->closed && !assistant->pipes && !panes->is_exec;
}

void image_key_paste(struct pane_group *panes)
{
	if (has_first_command(panes))
		start(panes, 0);
	else
		app_message(panes->model->app, LOOK_WARNING,
			    "An image needs the assistant's terminal; use 'fumehood attach' or "
			    "'resume'");
}

bool image_key_input(struct pane_group *panes, const struct input *input)
{
	if (input->kind != INPUT_KEY || input->key != key_parse("ctrl-v") ||
	    !has_first_command(panes) || pane_group_terminal(panes) != &panes->assistant ||
	    panes->assistant.scrolling ||
	    !image_paste_has_reader(panes->model->session, &panes->model->timeline))
		return false;
	start(panes, input->key);
	return true;
}
