#include "tui/task.h"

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
		else if (task_is_awaited(task))
			dialog_error(model->app, &task->error);
		else
			app_say(model->app, LOOK_DENIED, "%s", task->error.message);
		model_rescan_now(model);
		app_redraw(model->app);
	}
	task_free(task);
}

void task_start(struct model *model, struct task *task, const struct task_ops *ops)
{
	*task = (struct task){ ops, model, model->app->top->serial,
			       .progress = SHARED_PROGRESS_INIT };
	if (model->task) {
		app_say(model->app, LOOK_WARNING, "%s is still under way", model->task->ops->title);
		task_free(task);
		return;
	}
	model->task = task;
	app_unsay(model->app);
	workers_run(model->task_worker, run, on_done, task);
}

bool task_is_awaited(const struct task *task)
{
	const struct app *app = task->model->app;

	return app->top->serial == task->asker && app->top != app->bottom;
}

bool task_draw_progress(const struct model *model, struct row_writer *row_out)
{
	char progress[FORMAT_PROGRESS_MAX];

	if (!model->task)
		return false;
	row_writer_printf(row_out, LOOK_WAITING, " %s...", model->task->ops->title);
	if (shared_progress_get(&model->task->progress, progress))
		row_writer_printf(row_out, LOOK_WAITING, " %s", progress);
	return true;
}
