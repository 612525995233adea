#include "tui/model/task.h"

#include "core/util/progress.h"
#include "tui/widgets/dialog.h"

static void task_free(struct task *task)
{
	task->ops->release(task);
	free(task);
}

static void run(void *context)
{
	struct task *task = context;
	scoped_session *session = NULL;

	progress_listen(shared_progress_set, &task->progress);
	task->result = session_open(&session, task->model->session->id, &task->error) < 0
			       ? -1
			       : task->ops->run(task, session, &task->error);
}

static void on_done(void *context)
{
	struct task *task = context;
	struct model *model = task->model;

	model->task = NULL;
	if (!model->is_closing) {
		if (task->result >= 0)
			task->ops->done(task);
		else if (task_has_focus(task))
			dialog_error(model->app, &task->error);
		else
			app_error(model->app, &task->error);
		model_rescan_now(model);
		app_redraw(model->app);
	}
	task_free(task);
}

void task_start(struct model *model, struct task *task, const struct task_ops *ops)
{
	*task = (struct task){ ops, model, model->app->top->serial,
			       .progress.lock = PTHREAD_MUTEX_INITIALIZER };
	if (model->task) {
		app_message(model->app, LOOK_WARNING, "%s is still in progress",
			    model->task->ops->title);
		task_free(task);
		return;
	}
	model->task = task;
	app_clear_message(model->app);
	workers_run(model->task_worker, run, on_done, task);
}

bool task_has_focus(const struct task *task)
{
	const struct app *app = task->model->app;

	return app->top->serial == task->view_serial && app->top != app->bottom;
}

void task_report(const struct task *task, enum look look, const char *text, const char *title,
		 const struct strlist *warnings)
{
	scoped_buffer message = { 0 };

	buffer_add_text(&message, text);
	if (task_has_focus(task))
		dialog_warnings(task->model->app, title, warnings);
	else
		for (size_t i = 0; i < warnings->count; i++)
			buffer_printf(&message, "; %s", warnings->items[i]);
	app_message(task->model->app, look, "%s", message.data);
}

bool task_draw_progress(const struct model *model, struct row_writer *out)
{
	char progress[FORMAT_PROGRESS_MAX];

	if (!model->task)
		return false;
	row_printf(out, LOOK_WAITING, " %s...", model->task->ops->title);
	if (shared_progress_get(&model->task->progress, progress))
		row_printf(out, LOOK_WAITING, " %s", progress);
	return true;
}
