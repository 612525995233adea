#include "tui/screens/review_overlap.h"

static void find(void *context)
{
	struct overlap_watch *self = context;

	overlaps_find_for(&self->next, self->model->session->id);
}

static void on_found(void *context)
{
	struct overlap_watch *self = context;
	bool has_any = self->found.count || self->next.count;

	overlaps_free(&self->found);
	self->found = self->next;
	self->next = (struct overlaps){ 0 };
	self->is_busy = false;
	if (self->is_closing)
		return;
	if (has_any) {
		diff_view_update_notes(self->diff);
		app_redraw(self->model->app);
	}
	if (self->is_due)
		overlap_watch_refresh(self);
}

void overlap_watch_refresh(struct overlap_watch *self)
{
	struct error err;

	self->is_due = self->is_busy;
	if (self->is_busy || self->model->session->pack || self->model->go_to)
		return;
	if (!self->worker && workers_new(&self->worker, self->model->app->loop, 1, &err) < 0) {
		app_error(self->model->app, &err);
		return;
	}
	self->is_busy = true;
	workers_run(self->worker, find, on_found, self);
}

void overlap_watch_free(struct overlap_watch *self)
{
	self->is_closing = true;
	workers_free(self->worker);
	overlaps_free(&self->found);
}
